"""A runner's side of the places: asking the pacer for one, and keeping it until the request is over."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from uuid import uuid4

from runs.attempt.pacing.settings import Pacing
from runs.attempt.pacing.wire import PlaceNews, PlaceWanted, as_line, socket_path

FOR_THE_PACER = "this machine's pacer, which a server or a worker starts"
_ASK_AGAIN = 0.05  # seconds
_TURN_KEPT = 60  # seconds, for a request that was given up and may come again


class Ticket:
    """One request's claim on a place."""

    def __init__(self, pacing: Pacing, since: float) -> None:
        self.since = since
        self.held = asyncio.Event()
        self.what = f"a place on the route {pacing.route}"  # completes "it waits for"
        self.is_revoked = False
        self._wanted = PlaceWanted(key=uuid4().hex, route=pacing.route, attempt=pacing.attempt)
        self.keeper = asyncio.create_task(self._keep())  # ends by itself only if the place is revoked

    async def _keep(self) -> None:
        while True:
            with suppress(OSError, asyncio.IncompleteReadError):
                await self._follow_the_pacer()
                self.is_revoked = True
                return
            self.what = FOR_THE_PACER
            await asyncio.sleep(_ASK_AGAIN)

    async def _follow_the_pacer(self) -> None:
        with socket_path() as path:
            reader, writer = await asyncio.open_unix_connection(path)
        with closing(writer):
            self._wanted.waited = time.monotonic() - self.since
            self._wanted.is_held = self.held.is_set()
            writer.write(as_line(self._wanted))
            while (news := PlaceNews.model_validate_json(await reader.readuntil())).state != "revoked":
                self.what = news.what
                if news.state == "held":
                    self.held.set()


class Tickets:
    """Those of one agent's requests. The proxy's thread changes them, and the runner's reads them."""

    def __init__(self, pacing: Pacing) -> None:
        self.open: tuple[Ticket, ...] = ()
        self.served = 0
        self.are_revoked = False
        self.last_was_given_up = False  # while it waited
        self._pacing = pacing
        self._turns: list[tuple[float, float]] = []  # of requests that left the line: when they joined it, and left

    @contextmanager
    def take(self) -> Iterator[Ticket]:
        """Join the line. A request that follows one which left it unserved is its retry, and takes over its turn."""
        now = time.monotonic()
        self._turns = sorted(turn for turn in self._turns if now - turn[1] < _TURN_KEPT)
        ticket = Ticket(self._pacing, self._turns.pop(0)[0] if self._turns else now)
        self.open = (*self.open, ticket)
        try:
            yield ticket
        finally:
            ticket.keeper.cancel()
            self.are_revoked |= ticket.is_revoked
            self.last_was_given_up = not ticket.held.is_set()
            if ticket.held.is_set():
                self.served += 1
            else:
                self._turns.append((ticket.since, time.monotonic()))
            self.open = tuple(other for other in self.open if other is not ticket)
