"""Ending a git that has hung."""

import os
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from threading import Event, Thread

import psutil

_LOOKS = 10  # in one span of silence


@contextmanager
def watched(leader: int, limit: float, silence: float | None = None) -> Iterator[None]:
    """Kill the group of a child of this process after `limit` seconds, or after `silence` with no byte moved.

    A large transfer may take long, but one that is alive is never silent: git's servers send keepalives.
    """
    ended = Event()
    Thread(target=_watch, args=[leader, limit, silence, ended], daemon=True).start()
    try:
        yield
    finally:
        ended.set()


def _watch(leader: int, limit: float, silence: float | None, ended: Event) -> None:
    give_up = time.monotonic() + limit
    silent_looks = 0
    moved = -1
    while silent_looks < _LOOKS and time.monotonic() < give_up:
        if ended.wait(silence / _LOOKS if silence else limit):
            return
        before = moved
        moved = _bytes_moved(leader)
        silent_looks = silent_looks + 1 if moved == before else 0
    with suppress(ProcessLookupError):
        os.killpg(leader, signal.SIGKILL)


def _bytes_moved(leader: int) -> int:
    """What the process and its descendants have written, to files, pipes and sockets alike."""
    total = 0
    with suppress(psutil.Error):
        top = psutil.Process(leader)
        for process in (top, *top.children(recursive=True)):
            with suppress(psutil.Error):
                total += process.io_counters().write_chars
    return total
