"""The loop that moves missions: the built-in worker, the leases, the captain and the dealer, in turn."""

import logging
import math
import time
from collections.abc import Callable
from datetime import timedelta
from threading import Event, Thread
from typing import BinaryIO

from django.db import Error, connection
from django.utils import timezone

from control.captain import applying, export
from control.fleet import heartbeat, jobs, remote_experiments, scheduler
from control.fleet.card_supervisor import CardSupervisor
from control.fleet.wakeup import wakeup
from control.models import Attempt, Experiment, Mission
from control.models.workers import lease
from runs.files import lock
from runs.home import pawl_home

logger = logging.getLogger(__name__)
_BUSY, _IDLE = 0.025, 1.0
_EXPORT_EVERY = 60


class Engine:
    def __init__(self, *, has_worker: bool = True) -> None:
        self.stopped = Event()
        self.tender: CardSupervisor | None = None
        self._has_worker = has_worker
        self._decisions_on_disk: dict[int, int] = {}
        self._held: BinaryIO | None = None
        self._obeyed = self._ticked = self._steady_since = self._leases_checked = self._exported = -math.inf

    def start(self) -> Callable[[], None]:
        """Returns the function that stops it."""
        Thread(target=self._run, name="engine", daemon=True).start()
        return self.stopped.set

    def tick(self) -> bool:
        """Whether anything is under way."""
        clock = time.monotonic()
        self._join()
        is_busy = bool(self.tender and self.tender.tick(clock))
        self._check_leases(clock)
        for pk in Mission.objects.due(timezone.now()).values_list("pk", flat=True):
            _captain(pk)
        if was_dealt := scheduler.deal(timezone.now()):
            is_busy = True
            if self.tender:
                self.tender.tick(time.monotonic())
        if self.tender and (was_dealt or clock - self._obeyed > 5):
            self._obeyed = clock
            for experiment in Experiment.objects.filter(
                worker=self.tender.worker, is_queued=False, commands__isnull=False
            ).distinct():
                remote_experiments.obey_commands(experiment)
        if clock - self._exported > _EXPORT_EVERY:
            self._exported = clock
            export.export_missing(self._decisions_on_disk)
        return is_busy or (jobs.is_fleet() and Attempt.objects.in_flight().exists())

    def _run(self) -> None:
        pause = 0.0
        while not self.stopped.is_set():
            wakeup.wait(pause)
            wakeup.clear()
            try:
                pause = _BUSY if self.tick() else _IDLE
            except Exception as error:  # such as a database that restarts, or a full disk
                logger.warning(
                    "Missions stand still for now: %s", error, exc_info=not isinstance(error, Error | OSError)
                )
                connection.close()
                pause, self._ticked = 1, -math.inf
        connection.close()

    def _join(self) -> None:
        """A PAWL_HOME has one worker. Whichever process holds its lock is that worker."""
        if self._has_worker and not self.tender:
            self._held = self._held or lock.acquire(pawl_home() / "worker.lock")
            if self._held:
                worker = heartbeat.join(None, is_built_in=True)
                heartbeat.keep_beating(worker.name, self.stopped)
                self.tender = CardSupervisor(worker.name)

    def _check_leases(self, clock: float) -> None:
        """Workers couldn't beat while the database was away, so after any gap they get a whole lease."""
        wall = time.time()
        if wall - self._ticked > max(lease() / 2, 2 * _IDLE):
            self._steady_since = wall
        self._ticked = wall
        if jobs.is_fleet() and wall - self._steady_since > lease() and clock - self._leases_checked > 1:
            self._leases_checked = clock
            scheduler.reclaim(timezone.now())


def _captain(pk: int) -> None:
    try:
        applying.run(pk)
    except Error:
        raise
    except Exception:  # one broken mission must not hold up the others
        logger.exception("The captain can't decide for mission %s", pk)
        Mission.objects.filter(pk=pk).update(wake_at=timezone.now() + timedelta(seconds=30))
