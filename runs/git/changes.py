"""The difference between two trees, path by path, and the tree that some of it makes."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from runs.git.command import Git
from runs.outages import waits_for_room

ABSENT = "000000"
LINK = "120000"
SUBMODULE = "160000"


@dataclass(frozen=True)
class PathChange:
    """What became of one path: its mode and its object, before and after."""

    path: str
    old_mode: str
    mode: str
    old: str
    new: str

    @property
    def is_new(self) -> bool:
        return self.old_mode == ABSENT

    @property
    def is_edit(self) -> bool:
        """Whether it is an ordinary file, both before and after."""
        return self.mode.startswith("100") and self.old_mode.startswith("100")


def changes_between(git: Git, old: str, new: str) -> list[PathChange]:
    return parse_changes(git.entries("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", old, new))


def parse_changes(entries: list[str]) -> list[PathChange]:
    """Read git's raw diff format."""
    described = zip(entries[1::2], (about.lstrip(":").split() for about in entries[::2]), strict=True)
    return [PathChange(path, old_mode, mode, old, new) for path, (old_mode, mode, old, new, _) in described]


@waits_for_room
def tree_with(git: Git, start: str, changes: Iterable[PathChange]) -> str:
    """The tree of `start`, with these changes made."""
    with TemporaryDirectory(dir=git.env["GIT_DIR"]) as scratch:
        git = git.using_index(Path(scratch, "index"))
        git("read-tree", start)
        lines = "".join(f"{change.mode} {change.new}\t{change.path}\0" for change in changes)
        git("update-index", "-z", "--index-info", stdin=lines)
        return git("write-tree")


def folders_of(path: str) -> list[str]:
    """The folders that hold a path, outermost first: `a` and `a/b` for `a/b/c`."""
    return [path[:end] for end, character in enumerate(path) if character == "/"]
