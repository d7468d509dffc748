"""Taking a commit's change out of a later tree, with no checkout."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from runs.git.command import Git
from runs.git.history import Commit

# With a fixed date, the same tree gives the same commit each time, and on each machine.
_DATES = dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), "2000-01-01T00:00:00Z")


@dataclass(frozen=True)
class Undone:
    tree: str  # the one that was given, if that holds none of the change or there are conflicts
    conflicts: list[str]


def undo(git: Git, commit: Commit, tree: str) -> Undone:
    """The tree without the commit's change, as `git revert` would leave it."""
    scratch = git.without_fsync()
    ours = stand_in(scratch, tree, commit.id)
    reverted = stand_in(scratch, f"{commit.parent}^{{tree}}", commit.id)
    merged, conflicts = _merge(git, ours, reverted)
    return Undone(tree if conflicts else merged, conflicts)


def holds_whole(git: Git, commit: Commit, tree: str) -> bool:
    """Whether making the commit's change again would add nothing to the tree."""
    merged, conflicts = _merge(git, stand_in(git.without_fsync(), tree, commit.parent), commit.id)
    return merged == tree and not conflicts


def is_as_in_any(git: Git, tree: str, paths: Sequence[str], commits: Sequence[str]) -> bool:
    """Whether one of the commits has all these files just as the tree does."""
    names = "".join(f"{each}:{path}\0" for each in (tree, *commits) for path in paths if "\n" not in path)
    lines = git("cat-file", "--batch-check=%(objectname)", "-z", stdin=names).split("\n")
    blobs = ["" if line.endswith(" missing") else line for line in lines]
    own, *others = (blobs[start : start + len(paths)] for start in range(0, len(blobs), len(paths)))
    return own in others


def stand_in(git: Git, tree: str, parent: str, message: str = "A side of a merge") -> str:
    """A commit of the tree that is on no branch."""
    return replace(git, env={**git.env, **_DATES})("commit-tree", "-p", parent, "-m", message, tree)


def _merge(git: Git, ours: str, theirs: str) -> tuple[str, list[str]]:
    merge = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", ours, theirs)
    tree, *conflicts = git.entries(*merge, may_be_absent=True)
    return tree, conflicts
