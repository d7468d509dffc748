"""Telling what a command changed in a folder, ignored files included."""

import os
from collections.abc import Callable
from pathlib import Path
from stat import S_ISDIR

from runs.files.remove import remove

Stamps = dict[str, tuple[int, int] | None]  # None for a folder
Skip = Callable[[str], bool]


def stamp(root: Path, skip: Skip) -> Stamps:
    """`skip` is asked about each folder, by its path from `root`."""
    stamps: Stamps = {}
    folders = [""]
    while folders:
        folder = folders.pop()
        with os.scandir(root / folder) as entries:
            for entry in entries:
                path = folder + entry.name
                if not entry.is_dir(follow_symlinks=False):
                    stat = entry.stat(follow_symlinks=False)
                    stamps[path] = (stat.st_size, stat.st_mtime_ns)
                elif not skip(path):
                    stamps[path] = None
                    folders.append(f"{path}/")
    return stamps


def is_untouched_since(root: Path, nanoseconds: int) -> bool:
    """Whether all at or below the path is there, and as it was at that time. No program can set a ctime back."""
    paths = [str(root)]
    try:
        for path in paths:
            about = os.lstat(path)
            if about.st_ctime_ns > nanoseconds:
                return False
            if S_ISDIR(about.st_mode):
                paths += [f"{path}/{name}" for name in os.listdir(path)]  # noqa: PTH208 - a Path costs more than a stat
    except OSError:
        return False
    return True


def undo(root: Path, before: Stamps, after: Stamps) -> bool:
    """Delete what was added. False if that isn't enough, since something was edited or deleted."""
    if not before.items() <= after.items():
        return False
    for path in after.keys() - before.keys():
        remove(root / path)
    return True
