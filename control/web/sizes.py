"""Taking a request's body, up to a limit. It is whole before a thread is spent on it, however slowly it comes."""

import json
from typing import Any

from django.conf import settings

from control.web.origins import Application


class BodyLimit:
    def __init__(self, application: Application) -> None:
        self._application = application
        self._limit = settings.DATA_UPLOAD_MAX_MEMORY_SIZE

    async def __call__(self, scope: dict[str, Any], receive: Application, send: Application) -> None:
        stated = int(dict(scope["headers"]).get(b"content-length", 0))  # a chunked body states none
        body = bytearray()
        message: dict[str, Any] = {"more_body": True}
        while message.get("more_body") and max(stated, len(body)) <= self._limit:
            message = await receive()
            body += message.get("body", b"")
        if max(stated, len(body)) > self._limit:
            await self._refuse(send)
        elif message["type"] == "http.request":
            headers = [header for header in scope["headers"] if header[0] != b"content-length"]
            headers.append((b"content-length", b"%d" % len(body)))
            whole = {"type": "http.request", "body": bytes(body)}

            async def at_once() -> dict[str, Any]:
                return whole

            await self._application(scope | {"headers": headers}, at_once, send)

    async def _refuse(self, send: Application) -> None:
        body = json.dumps({"detail": f"The request's body is over {self._limit:,} bytes. Send less at a time."})
        await send({"type": "http.response.start", "status": 413, "headers": [(b"content-type", b"application/json")]})
        await send({"type": "http.response.body", "body": body.encode()})
