"""Keeping the time for `stalls.watch`, and telling the team of a stall."""

import socket
import time
from datetime import datetime
from threading import Event, Thread

from django.utils import timezone

from control.daemon.loop import Loop
from control.fleet.stalls import Stall, StallWatch, watch
from control.models import Notice
from control.models.failures import BackgroundTask
from control.notifications.outbox import announce

_TICK = 1.0
_CALM = 60  # seconds without a stall, after which another is news


class StallAlarm:
    """One notice for a spell of stalls. A stalled database gets it once it is back, so it is kept until then."""

    def __init__(self, worker: str = "", watch: StallWatch = watch) -> None:
        self._worker = worker
        self._watch = watch
        self._calm_for = float(_CALM)
        self._untold: list[tuple[datetime, list[Stall]]] = []

    def start(self, stopped: Event) -> None:
        Thread(target=self._keep_time, args=[stopped], name="stall-clock", daemon=True).start()
        Loop(BackgroundTask.STALL_NOTICES, self.tell, pause=_TICK, worker=self._worker).start(stopped)

    def look(self, seconds: float) -> None:
        """Let the time pass, and note a stall that is news. This touches no row, so nothing can hold it up."""
        self._watch.advance(seconds)
        stalls = self._watch.stalls()
        if stalls and self._calm_for >= _CALM:
            self._untold.append((timezone.now(), stalls))
        self._calm_for = 0 if stalls else self._calm_for + seconds

    def tell(self) -> None:
        while self._untold:
            at, stalls = self._untold[0]
            who = f"The worker {self._worker}" if self._worker else f"The server on {socket.gethostname()}"
            announce(
                f"stall:{who}:{at.timestamp()}",
                Notice.Kind.NEEDS_YOU,
                f"{who} has stalled",
                "\n".join([f"At {at:%Y-%m-%d %H:%M:%S} UTC:", *(f"{stall}." for stall in stalls)]),
                "/fleet/" if self._worker else "/settings/system/",
            )
            del self._untold[0]

    def _keep_time(self, stopped: Event) -> None:
        last = time.monotonic()
        while not stopped.wait(_TICK):
            now = time.monotonic()
            self.look(min(now - last, 2 * _TICK))  # the rest, the whole process stood still
            last = now
