"""Temporary folders that kill -9 doesn't leave behind for good."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from runs.files.remove import remove
from runs.home import pawl_home


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A new folder, which is deleted afterwards."""
    with _swept_parent() as parent, TemporaryDirectory(dir=parent) as folder:
        yield Path(folder)


def sweep_scratch() -> None:
    """Delete the folders that killed processes have left, unless a folder is in use."""
    with suppress(OSError), _swept_parent():
        pass


@contextmanager
def _swept_parent() -> Iterator[Path]:
    """All users share a lock on the parent. So whoever can have that lock alone finds only what the dead have left."""
    parent = pawl_home() / "scratch"
    pawl_home().mkdir(mode=0o700, parents=True, exist_ok=True)
    parent.mkdir(exist_ok=True)
    held = os.open(parent, os.O_RDONLY)
    try:
        with suppress(OSError):
            fcntl.flock(held, fcntl.LOCK_EX | fcntl.LOCK_NB)
            for left in list(parent.iterdir()):
                remove(left)
        fcntl.flock(held, fcntl.LOCK_SH)
        yield parent
    finally:
        os.close(held)
