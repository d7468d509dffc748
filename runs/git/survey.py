"""One walk over a checkout's folders, for what git would miss, choke on, or be slow to record."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from runs.git.checkout import Checkout
from runs.git.litter import (
    CORE_DUMP,
    INSTALLED,
    INSTALLED_MARKERS,
    is_core_dump,
    is_installed_folder,
    is_tool_cache,
    may_be_core_dump,
)

NOT_A_FILE = "a fifo, a socket or a device, which git can't hold"
EMPTY_FOLDER = "an empty folder, which git can't hold"
ANOTHER_CHECKOUT = "a git worktree or a submodule, whose files are not the repository's"


@dataclass
class Survey:
    """Paths are from the checkout's root."""

    fresh: list[str] = field(default_factory=list)  # made, moved or replaced since the start
    repositories: list[str] = field(default_factory=list)  # each `.git` below the top
    unrecordable: dict[str, str] = field(default_factory=dict)  # fresh, with why git can't hold it
    bulky: dict[str, str] = field(default_factory=dict)  # not to be read unless it is tracked, with why


def survey(checkout: Checkout, since: int) -> Survey:
    """`since` is the file system's time, in nanoseconds. A file's own is read only in a folder that has changed."""
    found = Survey()
    folders = [""]
    while folders:
        folder = folders.pop()
        path = f"{checkout.path}/{folder}"
        status = os.lstat(path)
        has_changed = status.st_ctime_ns >= since
        if folder and os.access(f"{path}.git", os.F_OK, follow_symlinks=False):  # no exception for each miss
            found.repositories.append(f"{folder}.git")
            if Path(path, ".git").is_file():
                found.bulky[folder] = ANOTHER_CHECKOUT
                continue
        # Two links mean no subfolders, which spares listing most of a large repository's files.
        if status.st_nlink == 2 and not has_changed:
            continue
        with os.scandir(path) as listing:
            entries = {entry.name: entry for entry in listing}
        if folder and not INSTALLED_MARKERS.isdisjoint(entries):
            found.bulky[folder] = INSTALLED
        elif folder and has_changed and not entries:
            found.unrecordable[folder] = EMPTY_FOLDER
        else:
            folders += _look_at(checkout, found, folder, entries.values(), since if has_changed else None)
    return found


def _look_at(
    checkout: Checkout, found: Survey, folder: str, entries: Iterable[os.DirEntry[str]], since: int | None
) -> list[str]:
    """Note what is in a folder, and return the subfolders to walk. `since` is None if nothing in it can be new."""
    subfolders = []
    for entry in entries:
        is_folder = entry.is_dir(follow_symlinks=False)
        if since is None and not is_folder:
            continue
        path = folder + entry.name
        if entry.name == ".git" or is_tool_cache(entry.name) or checkout.kept.match(path):
            continue
        with suppress(FileNotFoundError):  # a service that setup started is still at work there
            if since is not None and entry.stat(follow_symlinks=False).st_ctime_ns >= since:
                _note_fresh(found, path, entry)
        if is_folder and is_installed_folder(entry.name):
            found.bulky[f"{path}/"] = INSTALLED
        elif is_folder:
            subfolders.append(f"{path}/")
    return subfolders


def _note_fresh(found: Survey, path: str, entry: os.DirEntry[str]) -> None:
    found.fresh.append(path)
    if entry.is_symlink() or entry.is_dir():
        return
    if not entry.is_file():
        found.unrecordable[path] = NOT_A_FILE
    elif may_be_core_dump(entry.name):
        with Path(entry.path).open("rb") as file:
            if is_core_dump(file.read(18)):
                found.bulky[path] = CORE_DUMP


def holds_fresh_file(checkout: Checkout, path: str, since: int) -> bool:
    """Whether this file, or any below this folder, was written or moved since. Caches and kept paths don't count."""
    if is_tool_cache(path) or checkout.kept.match(path):
        return False
    full = checkout.path / path
    try:
        status = full.lstat()
        if full.is_symlink() or not full.is_dir():
            return status.st_ctime_ns >= since
        was_moved = status.st_ctime_ns >= since > status.st_mtime_ns
        return was_moved or any(holds_fresh_file(checkout, f"{path}/{one.name}", since) for one in full.iterdir())
    except OSError:  # a service that setup started is still writing there
        return False
