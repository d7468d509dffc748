"""Exact Host and Origin checks. Django's and Channels' own ignore the port, so any dev server on localhost passes."""

from collections.abc import Awaitable, Callable
from typing import Any

from django.conf import settings

Application = Callable[..., Awaitable[Any]]


class OriginGuard:
    def __init__(self, application: Application) -> None:
        self._application = application
        self._origins = set(settings.PAWL_ORIGINS)
        self._hosts = {origin.partition("://")[2] for origin in self._origins}
        self._tls_hosts = {host for host in self._hosts if f"http://{host}" not in self._origins}

    async def __call__(self, scope: dict[str, Any], receive: Application, send: Application) -> None:
        refusal = None if scope["type"] == "lifespan" else self._refusal(scope)
        if refusal is None:
            await self._application(self._with_scheme(scope), receive, send)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            status, header = refusal
            body = f"Pawl doesn't answer to this {header}. If it is yours, add it to PAWL_ORIGINS and restart.\n"
            await send({"type": "http.response.start", "status": status, "headers": [(b"content-type", b"text/plain")]})
            await send({"type": "http.response.body", "body": body.encode()})

    def _with_scheme(self, scope: dict[str, Any]) -> dict[str, Any]:
        """A host that is listed only with https is reached through the TLS proxy, whatever headers that one adds."""
        if scope["type"] == "http" and dict(scope["headers"])[b"host"].decode("latin-1").lower() in self._tls_hosts:
            return scope | {"scheme": "https"}
        return scope

    def _refusal(self, scope: dict[str, Any]) -> tuple[int, str] | None:
        headers = {name: value.decode("latin-1").lower() for name, value in scope["headers"]}
        if headers.get(b"host") not in self._hosts:
            return 400, "Host"
        # A browser always names the origin of a socket, and a program with a token has no cookie to abuse.
        needs_origin = scope["type"] == "websocket" and b"authorization" not in headers
        if (needs_origin or b"origin" in headers) and headers.get(b"origin") not in self._origins:
            return 403, "Origin"
        return None
