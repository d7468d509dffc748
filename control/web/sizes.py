"""The limit on a request's body. Django's own comes after it has taken the whole body, from anyone, onto the disk."""

import json
from typing import Any

from django.conf import settings

from control.web.origins import Application


class BodyLimit:
    def __init__(self, application: Application) -> None:
        self._application = application
        self._limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE

    async def __call__(self, scope: dict[str, Any], receive: Application, send: Application) -> None:
        taken = 0

        async def counting() -> Any:
            """A chunked body doesn't state its length."""
            nonlocal taken
            message = await receive()
            taken += len(message.get("body", b""))
            if taken <= self._limit:
                return message
            await self._refuse(send)
            return {"type": "http.disconnect"}

        if int(dict(scope["headers"]).get(b"content-length", 0)) > self._limit:
            await self._refuse(send)
        else:
            await self._application(scope, counting, send)

    async def _refuse(self, send: Application) -> None:
        body = json.dumps({"detail": f"The request's body is over {self._limit:,} bytes. Send less at a time."})
        await send({"type": "http.response.start", "status": 413, "headers": [(b"content-type", b"application/json")]})
        await send({"type": "http.response.body", "body": body.encode()})
