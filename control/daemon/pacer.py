"""A machine's pacer: it gets places in the database for the requests of that machine's runners."""

import logging
import math
import selectors
import socket
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from django.db import Error, connection
from django.db.models.functions import Now
from pydantic import ValidationError

from control import database
from control.fleet.request_places import PacedRequest, settle
from control.models import Attempt, RequestPlace
from control.models.workers import lease
from runs.attempt.pacing.wire import PlaceNews, PlaceWanted, as_line, socket_path

logger = logging.getLogger(__name__)
_LOOKS_A_LEASE = 10
# In seconds.
_LOOK_EVERY = 0.1  # for places that another machine, or the passing minute, has freed
_END_WRITTEN_AFTER = 0.05
_REVOKE_EVERY = 1
_PRUNE_EVERY = 60
_RETRY_AFTER = 0.5
_TAKING_OVER = 0.5  # at the start, for the runners to tell of the places that an earlier pacer gave them
_CALM = 3  # after the database was away, for every pacer to renew its leases before any place is taken for free


class _RunnerConnection:
    """The connection of one request."""

    def __init__(self, connected: socket.socket) -> None:
        connected.setblocking(False)
        self.socket = connected
        self.received = b""
        self.wanted: PlaceWanted | None = None
        self.request = PacedRequest("")
        self.told: PlaceNews | None = None
        self.ended_at = math.inf

    def read(self) -> bool:
        """False once it is closed, or has sent what no runner would."""
        try:
            data = self.socket.recv(4096)
            self.received += data
            if self.wanted is None and self.received.endswith(b"\n"):
                self.wanted = PlaceWanted.model_validate_json(self.received)
                self.request = PacedRequest(self.wanted.key, self.wanted.waited, self.wanted.is_held)
        except (OSError, ValidationError):
            return False
        return bool(data)

    def tell(self, news: PlaceNews) -> None:
        if news != self.told and not self.is_revoked:
            self.told = news
            with suppress(OSError):  # the next read finds it closed
                self.socket.send(as_line(news))

    @property
    def is_due(self) -> bool:
        """Whether its row needs more than a renewal. An end waits a moment, to be written with the next request."""
        if self.request.has_ended:
            return time.monotonic() - self.ended_at >= _END_WRITTEN_AFTER
        return not (self.request.is_held and self.request.row)

    @property
    def is_revoked(self) -> bool:
        return self.told is not None and self.told.state == "revoked"


class Pacer:
    """One thread does it all, since each step needs the database's answer to the last."""

    def __init__(self) -> None:
        self._selector = selectors.DefaultSelector()
        self._connections: list[_RunnerConnection] = []
        self._calm_until = -math.inf
        self._renewed_at = -math.inf
        self._revoked_at = -math.inf
        self._pruned_at = -math.inf
        self._is_failing = False

    def run(self, must_end: Callable[[], bool]) -> None:
        """The caller holds the pacer's lock."""
        if connection.vendor == "sqlite":  # no request need wait for the disk, since none outlasts a power cut
            connection.cursor().execute("PRAGMA synchronous=NORMAL")
        with socket.socket(socket.AF_UNIX) as listener, self._selector:
            with socket_path() as path:
                Path(path).unlink(missing_ok=True)
                listener.bind(path)
            listener.listen(socket.SOMAXCONN)
            self._selector.register(listener, selectors.EVENT_READ)
            self._calm_until = time.monotonic() + _TAKING_OVER
            try:
                while not must_end():
                    self._listen(listener)
                    self._work()
            finally:
                for each in self._connections:
                    each.socket.close()

    def _listen(self, listener: socket.socket) -> None:
        """Take in all that has come, after waiting a moment for the first of it."""
        pause = _LOOK_EVERY
        while ready := self._selector.select(pause):
            pause = 0
            for key, _ in ready:
                if key.fileobj is listener:
                    accepted = _RunnerConnection(listener.accept()[0])
                    self._connections.append(accepted)
                    self._selector.register(accepted.socket, selectors.EVENT_READ, accepted)
                elif not key.data.read():
                    self._end(key.data)

    def _end(self, ended: _RunnerConnection) -> None:
        self._selector.unregister(ended.socket)
        ended.socket.close()
        ended.request.has_ended = True
        ended.ended_at = time.monotonic()
        if ended.wanted is None:
            self._connections.remove(ended)

    def _work(self) -> None:
        by_route = defaultdict(list)
        for each in self._connections:
            if each.wanted:
                by_route[each.wanted.route].append(each)
        must_renew = time.monotonic() - self._renewed_at >= lease() / _LOOKS_A_LEASE
        if must_renew:
            self._renewed_at = time.monotonic()
        try:
            for route, connections in by_route.items():
                if must_renew or self._is_failing or any(each.is_due for each in connections):
                    self._settle(route, connections)
            self._tidy()
        except Error as error:
            self._wait_out(error)
        else:
            self._is_failing = False

    def _settle(self, route: str, connections: list[_RunnerConnection]) -> None:
        limit = settle(route, [each.request for each in connections], may_start=time.monotonic() >= self._calm_until)
        what = f"a place on the route {route}" + (f", which is at its limit of {limit}" if limit else "")
        for each in connections:
            if each.request.has_ended:
                self._connections.remove(each)
            else:
                each.tell(PlaceNews(state="held") if each.request.is_held else PlaceNews(state="waiting", what=what))

    def _tidy(self) -> None:
        now = time.monotonic()
        if now - self._revoked_at >= _REVOKE_EVERY:
            self._revoked_at = now
            self._revoke()
        if now - self._pruned_at >= _PRUNE_EVERY:
            self._pruned_at = now
            RequestPlace.objects.spent(Now()).delete()

    def _revoke(self) -> None:
        """Take back the places of attempts that have been given up. A dead worker's runners would otherwise go on."""
        for each in self._connections:
            if each.is_revoked and not each.request.has_ended:  # it was told a round ago
                self._end(each)
        attempts = {each: each.wanted.attempt for each in self._connections if each.wanted and each.wanted.attempt}
        ended = Attempt.objects.filter(pk__in=attempts.values(), ended_at__isnull=False).values_list("pk", flat=True)
        for each, attempt in attempts.items():
            if attempt in ended:
                each.tell(PlaceNews(state="revoked"))

    def _wait_out(self, error: Error) -> None:
        """Requests that have their places go on, and the others wait."""
        if not self._is_failing:
            logger.warning("No request gets a place: %s", database.failure(error))
        self._is_failing = True
        connection.close()  # the next step opens a new one
        for each in self._connections:
            if not each.request.is_held:
                each.tell(PlaceNews(state="waiting", what=f"a place, while {database.trouble(error)}"))
        time.sleep(_RETRY_AFTER)
        self._calm_until = time.monotonic() + _CALM
