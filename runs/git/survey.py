"""One walk over a checkout's folders, for what git would miss, choke on, or be slow to record."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from runs.git import throw_away
from runs.git.changes import folders_of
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
TOO_DEEP = "nested too deeply for a repository"
_DEEPEST = 100  # folders
_LONGEST = 3000  # bytes of a folder's path, which with the checkout's own must stay under the system's 4,096


@dataclass
class Survey:
    """Paths are from the checkout's root."""

    folders: set[str] = field(default_factory=set)  # all that the walk came to
    fresh: list[str] = field(default_factory=list)  # made, moved or replaced since the start
    repositories: list[str] = field(default_factory=list)  # each `.git` below the top
    unrecordable: dict[str, str] = field(default_factory=dict)  # fresh, with why git can't hold it
    bulky: dict[str, str] = field(default_factory=dict)  # not to be read, with why


def survey(checkout: Checkout, since: int) -> Survey:
    """`since` is the file system's time, in nanoseconds. A file's own is read only in a folder that has changed."""
    found = Survey()

    @cache
    def tracked() -> set[str]:
        """Files and folders. What looks installed may be a fixture, or vendored."""
        return {part for path in checkout.git.entries("ls-files", "-z") for part in (path, *folders_of(path))}

    folders = [""]
    while folders:
        folder = folders.pop()
        found.folders.add(folder)
        if is_installed_folder(folder[:-1].rpartition("/")[2]) and folder[:-1] not in tracked():
            found.bulky[folder] = INSTALLED
            continue
        if _is_too_deep(folder) and folder[:-1] not in tracked():
            found.bulky[folder] = TOO_DEEP
            continue
        path = f"{checkout.path}/{folder}"
        status = os.lstat(path)
        has_changed = status.st_ctime_ns >= since
        if folder and os.access(f"{path}.git", os.F_OK, follow_symlinks=False):  # no exception for each miss
            found.repositories.append(f"{folder}.git")
            if Path(path, ".git").is_file() or throw_away.is_one(Path(path, ".git")):
                found.bulky[folder] = ANOTHER_CHECKOUT
                continue
        # Two links mean no subfolders, which spares listing most of a large repository's files.
        if status.st_nlink == 2 and not has_changed:
            continue
        with os.scandir(path) as listing:
            entries = {entry.name: entry for entry in listing}
        if folder and any(folder + name not in tracked() for name in INSTALLED_MARKERS.intersection(entries)):
            found.bulky[folder] = INSTALLED
            found.fresh += [folder] if has_changed else []
        elif folder and has_changed and not entries:
            found.unrecordable[folder] = EMPTY_FOLDER
        else:
            folders += _look_at(checkout, found, folder, entries.values(), since if has_changed else None)
    return found


def _is_too_deep(folder: str) -> bool:
    return folder.count("/") > _DEEPEST or len(os.fsencode(folder)) > _LONGEST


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
        if is_folder:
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
        if full.is_symlink() or not full.is_dir() or _is_too_deep(f"{path}/"):
            return status.st_ctime_ns >= since
        was_moved = status.st_ctime_ns >= since > status.st_mtime_ns
        return was_moved or any(holds_fresh_file(checkout, f"{path}/{one.name}", since) for one in full.iterdir())
    except OSError:  # a service that setup started is still writing there
        return False
