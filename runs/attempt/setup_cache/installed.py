"""Finding the cached paths in a slot, and telling cheaply whether anything in them has changed.

Every path here is from the slot's folder, such as "tree/node_modules".
"""

import os
import re
import stat
from collections.abc import Iterable, Sequence
from pathlib import Path

from runs.globs import Globs, from_root

# For a file: its mode, size, mtime and ctime. No program can set a ctime back. For a folder: its mode alone.
Fingerprints = dict[str, tuple[int, ...]]


def find_roots(slot: Path, patterns: Sequence[str]) -> list[str]:
    """The topmost paths that match. Only a pattern with a wildcard takes a walk of the checkout."""
    tree = slot / "tree"
    names = [from_root(pattern) for pattern in patterns]
    found = {name for name in names if os.path.lexists(tree / name) and is_reached_directly(tree / name)}
    if any(re.search(r"[*?[{]", name) for name in names):
        wanted = Globs(patterns)
        for parent, folders, files in os.walk(tree):
            prefix = f"{parent}/".removeprefix(f"{tree}/")
            found |= {prefix + name for name in (*folders, *files) if name != ".git" and wanted.match(prefix + name)}
            folders[:] = [name for name in folders if name != ".git" and prefix + name not in found]
    return sorted(f"tree/{name}" for name in found if found.isdisjoint(map(str, Path(name).parents)))


def is_reached_directly(path: Path) -> bool:
    """Whether no link leads to it. A commit can hold a link to any place."""
    return os.path.realpath(path.parent) == str(path.parent)


def fingerprints(folder: Path, roots: Iterable[str]) -> Fingerprints:
    """Of the roots and all below them, a folder before its contents. Locked folders are opened to their owner."""
    found: Fingerprints = {}
    paths = [root for root in roots if os.path.lexists(folder / root)]
    for path in paths:
        place = f"{folder}/{path}"  # a Path for each would cost more than the stat
        about = os.lstat(place)
        if stat.S_ISDIR(about.st_mode):
            mode = about.st_mode | stat.S_IRWXU
            if mode != about.st_mode:
                Path(place).chmod(mode)
            found[path] = (mode,)
            paths += [f"{path}/{name}" for name in os.listdir(place)]  # noqa: PTH208
        else:
            found[path] = (about.st_mode, about.st_size, about.st_mtime_ns, about.st_ctime_ns)
    return found
