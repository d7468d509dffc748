"""Standing between clients and the threads that answer them, so that a slow client holds no thread."""

import json
from asyncio import CancelledError
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import Any

from django.conf import settings

from control.web.origins import Application

BLOCK = 1 << 20


class WholeRequest:
    """Takes the body, up to a limit, before it passes the request on."""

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


class WholeResponse:
    """Takes all of the answer, on disk if it is long, and then sends it at the client's pace."""

    def __init__(self, application: Application) -> None:
        self._application = application

    async def __call__(self, scope: dict[str, Any], receive: Application, send: Application) -> None:
        start: dict[str, Any] = {}

        async def keep(message: dict[str, Any]) -> None:
            if message["type"] == "http.response.start":
                start.update(message)
            else:
                body.write(message["body"])

        # The server cancels what is still being sent when it stops, which is no fault.
        with SpooledTemporaryFile(BLOCK) as body, suppress(CancelledError):
            await self._application(scope, receive, keep)
            size, is_more = body.tell(), True
            body.seek(0)
            await send(start)
            while is_more:
                block, is_more = body.read(BLOCK), body.tell() < size
                await send({"type": "http.response.body", "body": block, "more_body": is_more})
