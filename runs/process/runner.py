"""A runner, as seen from outside: which process it is, and whether it has started.

A pid in a file proves nothing: it may be stale, edited, another machine's, or missing on a full disk. A runner is
known by what the kernel says of it: it was started with `--lock-fd=N`, and its descriptor N is the lock.
"""

import os
import signal
import time
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from runs.process import descendants

START_LIMIT = 300.0  # seconds
_LOCK_FLAG = "--lock-fd="
_NOT_STARTED = 0  # as the lock's time of modification, which a full disk lets one set, and which signing moves


def hand_over(held: BinaryIO) -> str:
    """Make a held lock ready for the runner that will inherit it, and return the argument that tells it so."""
    with suppress(OSError):
        held.truncate(0)
        os.utime(held.fileno(), (_NOT_STARTED, _NOT_STARTED))
    return f"{_LOCK_FLAG}{held.fileno()}"


def is_starting(lock: Path) -> bool:
    """Whether the lock was handed to a runner that has not signed it yet, and so has done nothing."""
    return _starting_for(lock) is not None


def is_overdue(lock: Path) -> bool:
    """Whether its runner has been starting for so long that it never will."""
    return (_starting_for(lock) or 0) > START_LIMIT


def kill(lock: Path) -> bool:
    """Kill the lock's runner, and leave its agent to whoever salvages the work. False if there is no such process."""
    runners = _find(lock)
    descendants.send(runners, signal.SIGKILL)
    return bool(runners)


def kill_if_starting(lock: Path) -> bool:
    """Kill a runner that has done nothing yet, with what it waits for, which may have inherited the lock."""
    doomed = descendants.living(_find(lock))
    if not is_starting(lock):  # asked last, since the search takes a while
        return False
    descendants.send(doomed, signal.SIGKILL)
    return bool(doomed)


def _starting_for(lock: Path) -> float | None:
    """The seconds since the lock was handed over, or None if it has been signed since."""
    try:
        about = lock.stat()
    except OSError:
        return None
    return time.time() - about.st_ctime if about.st_mtime == _NOT_STARTED else None


def _find(lock: Path) -> list[psutil.Process]:
    return [process for process in descendants.others() if _was_handed(process, lock)]


def _was_handed(process: psutil.Process, lock: Path) -> bool:
    with suppress(psutil.Error, OSError, ValueError):
        for argument in process.cmdline():
            if argument.startswith(_LOCK_FLAG):
                descriptor = int(argument.removeprefix(_LOCK_FLAG))
                return lock.samefile(f"/proc/{process.pid}/fd/{descriptor}")
    return False
