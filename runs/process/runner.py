"""A runner, as seen from outside: which process it is, whether it has started, and how to end it.

A pid in a file proves nothing: it may be stale, edited, another machine's, or missing on a full disk. A runner is
known by what the kernel says of it: it was started with `--lock-fd=N`, and its descriptor N is the lock.
"""

import os
import signal
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import psutil

from runs.files.lock import is_held
from runs.process import descendants

START_LIMIT = 300.0  # seconds
_STOP_LIMIT = 120.0  # seconds in which to save the work and tear down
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


def stop(tags: Mapping[Path, str]) -> None:
    """Stop the runners of these locks, which save their work first, and all that bears their tags."""
    held = [lock for lock in tags if is_held(lock)]
    for lock in held:
        if not kill_if_starting(lock):
            descendants.send(_find(lock), signal.SIGTERM)
    give_up = time.monotonic() + _STOP_LIMIT
    while (held := [lock for lock in held if is_held(lock)]) and time.monotonic() < give_up:
        time.sleep(0.02)
    for lock in held:
        kill(lock)
    descendants.end(lambda: descendants.tagged_with_any(set(tags.values())))
    _await_exits({str(lock.parent) for lock in tags})


def _await_exits(folders: set[str]) -> None:
    """A runner lets go of its lock a moment before it exits."""
    exiting = []
    for process in descendants.others():
        with suppress(psutil.Error):
            if _descriptor_of(process) and process.cwd() in folders:
                exiting.append(process)
    give_up = time.monotonic() + descendants.GRACE
    while descendants.living(exiting) and time.monotonic() < give_up:
        time.sleep(0.02)


def of_this_home() -> dict[int, Path]:
    """The pid and the folder of each runner that works for this PAWL_HOME. For telling a person."""
    return {
        process.pid: descriptor.resolve().parent
        for process in descendants.others()
        if (descriptor := _descriptor_of(process))
        and descriptor.exists()
        and all(descendants.variable(process, name) == os.environ.get(name) for name in ("PAWL_HOME", "HOME"))
    }


def _find(lock: Path) -> list[psutil.Process]:
    found = []
    for process in descendants.others():
        with suppress(OSError):
            if (descriptor := _descriptor_of(process)) and descriptor.samefile(lock):
                found.append(process)
    return found


def _descriptor_of(process: psutil.Process) -> Path | None:
    """Where the kernel shows the lock that this process was handed. None if it is no runner of this user's."""
    with suppress(psutil.Error, ValueError):
        for argument in process.cmdline():
            if argument.startswith(_LOCK_FLAG) and os.access(f"/proc/{process.pid}/fd", os.R_OK):
                return Path(f"/proc/{process.pid}/fd/{int(argument.removeprefix(_LOCK_FLAG))}")
    return None
