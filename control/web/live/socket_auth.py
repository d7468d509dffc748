"""Whether the token or the session that opened a socket still holds."""

import time
from typing import Any
from weakref import WeakValueDictionary

from channels.db import database_sync_to_async
from django.conf import settings
from django.contrib import auth
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest

from control.services import accounts

RECHECK_AFTER = 2.0


class SocketAuth:
    """Shared by the sockets of one token or session, so that their number doesn't multiply the queries."""

    _held: WeakValueDictionary[tuple[str | None, str | None], "SocketAuth"] = WeakValueDictionary()

    def __init__(self, authorization: str | None, session_key: str | None) -> None:
        self._authorization = authorization
        self._session_key = session_key
        self._holds = False
        self._checked_at = 0.0

    @classmethod
    def of(cls, scope: Any) -> "SocketAuth":
        header = dict(scope["headers"]).get(b"authorization")
        authorization = None if header is None else header.decode("latin-1")
        key = (authorization, scope["cookies"].get(settings.SESSION_COOKIE_NAME))
        return cls._held.setdefault(key, cls(*key))

    async def check(self) -> bool:
        self._checked_at = time.monotonic()
        self._holds = await database_sync_to_async(self._look_up)()
        return self._holds

    async def still_holds(self) -> bool:
        return self._holds if time.monotonic() - self._checked_at < RECHECK_AFTER else await self.check()

    def _look_up(self) -> bool:
        if self._authorization is not None:
            return accounts.bearer(self._authorization) is not None
        request = HttpRequest()
        request.session = SessionStore(self._session_key)
        return auth.get_user(request).is_authenticated
