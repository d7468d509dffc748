"""One noisy measurement at a time on this machine, whichever repository, user or PAWL_HOME it is for."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from runs.errors import InterruptError
from runs.outages import told_of_waits

_TELL_AFTER = 2.0


@contextmanager
def alone(must_stop: Callable[[], bool], tell: Callable[[str], None]) -> Iterator[None]:
    # A folder, since Linux won't let one user open another's file in /tmp for creating.
    path = Path(os.environ.get("PAWL_MEASURE_LOCK") or "/tmp/pawl-measuring")
    path.mkdir(parents=True, exist_ok=True)
    folder = os.open(path, os.O_RDONLY)

    def step_aside(waits_for: str, seconds: float) -> None:
        """One run's full disk must not hold up the measurements of the others."""
        if waits_for:
            fcntl.flock(folder, fcntl.LOCK_UN)
        else:
            _wait_for_turn(folder, must_stop, lambda message: None)

    try:
        if not _wait_for_turn(folder, must_stop, tell):
            raise InterruptError
        with told_of_waits(step_aside):
            yield
    finally:
        os.close(folder)


def _wait_for_turn(folder: int, must_stop: Callable[[], bool], tell: Callable[[str], None]) -> bool:
    """Take the lock. False if told to stop first."""
    tell_at = time.monotonic() + _TELL_AFTER
    while not _take(folder):
        if must_stop():
            return False
        if time.monotonic() > tell_at:
            tell("Waiting for another measurement on this machine to end.")
            tell_at = float("inf")
        time.sleep(0.01)
    return True


def _take(folder: int) -> bool:
    try:
        fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
