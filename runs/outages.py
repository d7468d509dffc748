"""Waiting out a full disk, or a remote that is away, so that only the step which failed is done again.

Only a runner waits, inside `waited_out`. Anywhere else, and once the waiting is given up, the error is raised.
"""

import errno
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from runs.durations import duration_from_environment
from runs.errors import PawlError

P = ParamSpec("P")
T = TypeVar("T")
# Told what is waited for, or "" once that is over, and for how many seconds it has been.
Onlooker = Callable[[str, float], None]

_ROOM = 256 << 10  # bytes. A disk with less counts as full
_FIRST_PAUSE = 0.25
_LONGEST_PAUSE_FOR_DISK = 2
_LONGEST_PAUSE = 15
_FILLS = 3


class OutageError(PawlError):
    """Another machine has failed, in a way that may pass by itself."""

    patience = float("inf")  # seconds, where it is worth less of a wait than others


class FillsTheDiskError(PawlError):
    """A step has filled the disk each time that it was given room."""


class Waiter:
    """Repeats a runner's steps, with back-off, until they succeed, the runner must stop, or its limit has passed."""

    def __init__(self, must_stop: Callable[[], bool], show: Onlooker) -> None:
        self.onlookers = [show]
        self.has_given_up = False  # on the disk, so that each step of the way out doesn't wait as long again
        self._must_stop = must_stop
        self._limit = outage_limit()

    def repeat(self, step: Callable[[], T], error: Exception, may_pass: Callable[[Exception], bool]) -> T:
        """The result of a step that has just failed with `error`."""
        started = time.monotonic()
        pause = _FIRST_PAUSE
        try:
            while True:
                waited = time.monotonic() - started
                self._tell(cause_of_wait(error), waited)
                limit = min(self._limit, error.patience) if isinstance(error, OutageError) else self._limit
                if waited >= limit or not self._sleep(pause):
                    self.has_given_up = is_disk_full(error)
                    raise error
                pause = min(2 * pause, _LONGEST_PAUSE_FOR_DISK if is_disk_full(error) else _LONGEST_PAUSE)
                try:
                    return step()
                except Exception as again:
                    if not may_pass(again):
                        raise
                    error = again
        finally:
            self._tell("", time.monotonic() - started)

    def _tell(self, what: str, seconds: float) -> None:
        for onlooker in self.onlookers:
            onlooker(what, seconds)

    def _sleep(self, seconds: float) -> bool:
        """False if the runner is told to stop meanwhile."""
        end = time.monotonic() + seconds
        while not self._must_stop():
            if time.monotonic() >= end:
                return True
            time.sleep(0.05)
        return False


_waiter: ContextVar[Waiter | None] = ContextVar("waiter", default=None)


def outage_limit() -> float:
    """The seconds after which a runner stops waiting."""
    return duration_from_environment("PAWL_OUTAGE_LIMIT", "4h")


@contextmanager
def waited_out(waiter: Waiter | None) -> Iterator[None]:
    """Wait in this way for the length of the block, on this thread. With None, don't wait."""
    token = _waiter.set(waiter)
    try:
        yield
    finally:
        _waiter.reset(token)


@contextmanager
def told_of_waits(onlooker: Onlooker) -> Iterator[None]:
    """For the holder of a lock that others need, who lets go of it meanwhile."""
    told = onlookers()
    told.append(onlooker)
    try:
        yield
    finally:
        told.remove(onlooker)


def onlookers() -> list[Onlooker]:
    """Those who are told of this thread's waits."""
    waiter = _waiter.get()
    return waiter.onlookers if waiter else []


def waits_for_room(step: Callable[P, T]) -> Callable[P, T]:
    """Mark a short function that is safe to repeat. On a full disk it is repeated until there is room."""

    @wraps(step)
    def repeated(*args: P.args, **keys: P.kwargs) -> T:
        return _repeat(partial(step, *args, **keys), is_disk_full)

    return repeated


def despite_outages(step: Callable[[], T]) -> T:
    """Do a step that needs the remote, and is safe to repeat."""
    return _repeat(step, lambda error: is_disk_full(error) or isinstance(error, OutageError))


def again_if_the_disk_fills(step: Callable[[], T]) -> T:
    """Do a step that runs a project's commands. One of those may be what fills the disk, so it gets few tries."""
    for tries in range(1, _FILLS + 1):
        try:
            return step()
        except OSError as error:
            if not (is_disk_full(error) and _active_waiter()):
                raise
            disk = _mount_point(error)
            if tries < _FILLS:
                require_room(_folder_of(error))
    raise FillsTheDiskError(f"{disk}: a command filled this disk {_FILLS} times in a row. Give it more room.")


def is_disk_full(error: BaseException) -> bool:
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


def full_disk(*folders: Path) -> OSError | None:
    """The error of the first folder that has no room. It writes, since free blocks say nothing of quotas or inodes."""
    for folder in folders:
        try:
            with tempfile.TemporaryFile(dir=folder) as probe:
                os.posix_fallocate(probe.fileno(), 0, _ROOM)
        except OSError as error:
            if is_disk_full(error):
                return OSError(error.errno, error.strerror, str(folder))
    return None


@waits_for_room
def require_room(*folders: Path) -> None:
    if error := full_disk(*folders):
        raise error


def cause_of_wait(error: BaseException) -> str:
    """What is waited for after this error, in words that follow "waits for"."""
    if isinstance(error, OSError):
        return f"space on the disk at {_mount_point(error)}, which is full"
    return f"the remote ({' '.join(str(error).split())[:600]})"


def _active_waiter() -> Waiter | None:
    waiter = _waiter.get()
    return waiter if waiter and not waiter.has_given_up else None


def _repeat(step: Callable[[], T], may_pass: Callable[[Exception], bool]) -> T:
    try:
        return step()
    except Exception as error:
        waiter = _active_waiter()
        if waiter is None or not may_pass(error):
            raise
        with waited_out(None):  # one wait at a time: a step within this one fails, and is repeated with it
            return waiter.repeat(step, error, may_pass)


def _folder_of(error: OSError) -> Path:
    path = Path(os.fsdecode(error.filename or ".")).resolve()
    return next(folder for folder in (path, *path.parents) if folder.is_dir())


def _mount_point(error: OSError) -> Path:
    """The same for all of a disk's files, so that the words don't change from one write to the next."""
    folder = _folder_of(error)
    return next(each for each in (folder, *folder.parents) if each.is_mount())
