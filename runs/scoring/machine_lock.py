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
    """Hold the machine for a measurement."""
    with _locked(fcntl.LOCK_EX, must_stop, lambda: tell("Waiting for another measurement on this machine to end.")):
        yield


@contextmanager
def between_measurements(must_stop: Callable[[], bool], tell: Callable[[str], None]) -> Iterator[None]:
    """Keep measurements waiting, for short work that would blur them. Any number may do so at once."""
    with _locked(fcntl.LOCK_SH, must_stop, lambda: tell("It waits for a measurement on this machine to end.")):
        yield


@contextmanager
def _locked(mode: int, must_stop: Callable[[], bool], tell: Callable[[], None]) -> Iterator[None]:
    # A folder, since Linux won't let one user open another's file in /tmp for creating.
    path = Path(os.environ.get("PAWL_MEASURE_LOCK") or "/tmp/pawl-measuring")
    path.mkdir(parents=True, exist_ok=True)
    folder = os.open(path, os.O_RDONLY)

    def step_aside(waits_for: str, seconds: float) -> None:
        """One run's full disk must not hold up the measurements of the others."""
        if waits_for:
            fcntl.flock(folder, fcntl.LOCK_UN)
        else:
            _wait_for_turn(folder, mode, must_stop, lambda: None)

    try:
        if not _wait_for_turn(folder, mode, must_stop, tell):
            raise InterruptError
        with told_of_waits(step_aside):
            yield
    finally:
        os.close(folder)


def _wait_for_turn(folder: int, mode: int, must_stop: Callable[[], bool], tell: Callable[[], None]) -> bool:
    """Take the lock. False if told to stop first."""
    tell_at = time.monotonic() + _TELL_AFTER
    while not _take(folder, mode):
        if must_stop():
            return False
        if time.monotonic() > tell_at:
            tell()
            tell_at = float("inf")
        time.sleep(0.01)
    return True


def _take(folder: int, mode: int) -> bool:
    try:
        fcntl.flock(folder, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
