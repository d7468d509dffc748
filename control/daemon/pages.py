"""The loop that keeps a server's pages up to date: experiments' files to rows, then rows to viewers."""

import time
from collections.abc import Callable
from threading import Event

from django.db import connection

from control import statements
from control.daemon.loop import Loop
from control.fleet.experiment_supervisor import ExperimentSupervisor
from control.models.failures import BackgroundTask

# Seconds from the start of one step to the next, by whether an experiment runs and whether anyone watches.
_PERIODS = {(True, True): 0.03, (True, False): 0.1, (False, True): 0.1, (False, False): 1.0}
_SHORTEST_PAUSE = 0.005


def start(broadcast: Callable[[], bool]) -> Callable[[], None]:
    """Start the loop, and return the function that stops it.

    `broadcast` sends viewers what has changed, and says whether there are any.
    """
    stopped = Event()
    supervisor = ExperimentSupervisor()

    @statements.passing_over_locks()
    def step() -> float:
        started = time.monotonic()
        if connection.connection is None:
            _skip_fsync()
        is_running = supervisor.tick(started)
        is_watched = broadcast()
        return max(started + _PERIODS[is_running, is_watched] - time.monotonic(), _SHORTEST_PAUSE)

    Loop(BackgroundTask.PAGES, step, pause_after_failure=2).start(stopped)
    return stopped.set


def _skip_fsync() -> None:
    """Don't wait for the disk on this connection: what it writes follows from files, and would after a power cut."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA synchronous = NORMAL")
