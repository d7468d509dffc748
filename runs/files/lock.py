"""Exclusive file locks. The kernel frees one when its holder dies, so a held lock proves life and a pid never does."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


def acquire(path: Path, *, patience: float = 0, shared: bool = False) -> BinaryIO | None:
    """The open file that holds the lock until it is closed, or None if another process keeps it.

    Several may hold a `shared` one. It keeps others from the whole lock, and `is_held` doesn't see it.
    """
    file = path.open("a+b", buffering=0)
    give_up = time.monotonic() + patience
    while not _try(file, fcntl.LOCK_SH if shared else fcntl.LOCK_EX):
        if time.monotonic() >= give_up:
            file.close()
            return None
        time.sleep(0.02)
    sign(file)
    return file


def sign(file: BinaryIO) -> None:
    """Write this process's pid, for people only. A full disk doesn't cost the lock, and its time moves all the same."""
    with suppress(OSError):
        os.utime(file.fileno())
        file.truncate(0)
        file.write(f"{os.getpid()}\n".encode())


def is_held(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return not _try(file, fcntl.LOCK_SH)
    except FileNotFoundError:
        return False


@contextmanager
def on_folder(path: Path) -> Iterator[None]:
    """Take turns at changing a folder's files. A lock on one of them would not outlast its being replaced."""
    held = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(held, fcntl.LOCK_EX)
        yield
    finally:
        os.close(held)


def _try(file: BinaryIO, mode: int) -> bool:
    try:
        fcntl.flock(file, mode | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
