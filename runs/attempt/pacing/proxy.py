"""The loopback proxy of one agent. It holds each request until that has a place, and then relays it and its reply."""

import asyncio
import json
import socket
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import aclosing, contextmanager
from http import HTTPStatus
from threading import Thread
from typing import Any

import httpx2
import uvicorn

from runs.attempt.pacing.tickets import Tickets
from runs.attempt.pacing.upstream import Headers, Upstream, end_to_end

Message = Mapping[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]

_HANG_UP_MARGIN = 0.25  # seconds that a place is kept after a request is cut off, for the model's server to notice
_KEEP_ALIVE = 24 * 3600  # seconds. To close an idle connection would race with the agent's next request on it


class PacingProxy:
    """It has its port from the start, answers inside `serving`, and is gone after that."""

    def __init__(self, tickets: Tickets, env: Mapping[str, str]) -> None:
        self._patience: float | None = None
        self._tickets = tickets
        self._env = env
        self._upstreams: list[Upstream] = []
        # With the protocol named, asyncio sends each small write at once.
        self._listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
        self._listener.bind(("127.0.0.1", 0))
        self._listener.listen()
        self._origin = f"http://127.0.0.1:{self._listener.getsockname()[1]}"

    def stand_in_for(self, address: str) -> str:
        """Serve a model's address, and return the one under which it is served."""
        self._upstreams.append(Upstream(address, self._env))
        return self._origin + self._upstreams[-1].local_path

    @contextmanager
    def serving(self, patience: float | None = None) -> Iterator[None]:
        """`patience` is the seconds after which a request that still waits is redirected to itself."""
        self._patience = patience
        config = uvicorn.Config(
            self._answer,
            interface="asgi3",
            http="h11",
            ws="none",
            lifespan="off",
            workers=1,
            proxy_headers=False,
            server_header=False,
            date_header=False,
            timeout_keep_alive=_KEEP_ALIVE,
            timeout_graceful_shutdown=1,
            log_config=None,
            access_log=False,
            log_level="critical",  # a path, a query or a header may hold a key
        )
        server = uvicorn.Server(config)
        thread = Thread(target=lambda: asyncio.run(self._serve(server)), daemon=True)
        thread.start()
        try:
            yield
        finally:
            server.should_exit = True
            thread.join()

    async def _serve(self, server: uvicorn.Server) -> None:
        await server.serve([self._listener])
        for upstream in self._upstreams:
            await upstream.close()

    async def _answer(self, scope: Message, receive: Receive, send: Send) -> None:
        for upstream in self._upstreams:
            if target := upstream.target(scope["raw_path"], scope["query_string"]):
                break
        else:
            await _refuse(send, HTTPStatus.NOT_FOUND, "Pawl's proxy serves only the address that it gave the agent.")
            return
        if dict(scope["headers"]).get(b"upgrade", b"").lower() == b"websocket":  # Codex then uses plain requests
            await _refuse(send, HTTPStatus.UPGRADE_REQUIRED, "Pawl's proxy can't count the requests on a WebSocket.")
            return
        body = await _whole_body(receive)
        if body is None:
            return
        with self._tickets.take() as ticket, _running(receive()) as hang_up:
            cut_offs = [hang_up, ticket.keeper]
            with _running(ticket.held.wait()) as placed:
                await asyncio.wait([placed, *cut_offs], timeout=self._patience, return_when=asyncio.FIRST_COMPLETED)
            if any(task.done() for task in cut_offs):
                return
            if not ticket.held.is_set():
                await _ask_again(send, scope)
                return
            reply = upstream.send(scope["method"], target, scope["headers"], body)
            with _running(_relay(reply, send)) as relay:
                await asyncio.wait([relay, *cut_offs], return_when=asyncio.FIRST_COMPLETED)
                is_cut_off = not relay.done()
            if is_cut_off:
                await asyncio.sleep(_HANG_UP_MARGIN)


@contextmanager
def _running(work: Awaitable[Any]) -> Iterator[asyncio.Future[Any]]:
    """Run it alongside the block, and no longer."""
    task = asyncio.ensure_future(work)
    try:
        yield task
    finally:
        task.cancel()


async def _whole_body(receive: Receive) -> bytes | None:
    """None if the agent hangs up first."""
    parts = []
    while (message := await receive())["type"] == "http.request":
        parts.append(message["body"])
        if not message["more_body"]:
            return b"".join(parts)
    return None


async def _relay(reply: Awaitable[httpx2.Response], send: Send) -> None:
    """Pass the reply on as it comes. One that breaks off is left unfinished, so that the agent sees it break too."""
    try:
        response = await reply
    except httpx2.TransportError as error:
        await _refuse(send, HTTPStatus.BAD_GATEWAY, f"Pawl's proxy can't reach the model: {error!r}")
        return
    async with aclosing(response):
        headers = end_to_end(response.headers.raw)
        await send({"type": "http.response.start", "status": response.status_code, "headers": headers})
        try:
            async for chunk in response.aiter_raw():
                await send({"type": "http.response.body", "body": chunk, "more_body": True})
        except httpx2.TransportError:
            return
    await send({"type": "http.response.body"})


async def _ask_again(send: Send, scope: Message) -> None:
    """Redirect a request to itself, which starts its program's timer afresh. It keeps its turn."""
    location = b"?".join(filter(None, (scope["raw_path"], scope["query_string"])))
    await _say(send, HTTPStatus.TEMPORARY_REDIRECT, [(b"location", location)], b"")


async def _refuse(send: Send, status: HTTPStatus, words: str) -> None:
    body = json.dumps({"type": "error", "error": {"type": "api_error", "code": status, "message": words}})
    await _say(send, status, [(b"content-type", b"application/json")], body.encode())


async def _say(send: Send, status: HTTPStatus, headers: Headers, body: bytes) -> None:
    length = (b"content-length", str(len(body)).encode())
    await send({"type": "http.response.start", "status": status, "headers": [*headers, length]})
    await send({"type": "http.response.body", "body": body})
