"""Telling what a command changed in a folder, ignored files included."""

import os
from collections.abc import Callable
from pathlib import Path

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


def undo(root: Path, before: Stamps, after: Stamps) -> bool:
    """Delete what was added. False if that isn't enough, since something was edited or deleted."""
    if not before.items() <= after.items():
        return False
    for path in after.keys() - before.keys():
        remove(root / path)
    return True
