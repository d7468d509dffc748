"""Carrying a change onto a tip that has moved, with no checkout."""

from runs.git.candidate import Candidate
from runs.git.command import Git


def between(git: Git, parent: str, tree: str) -> Candidate:
    return Candidate(parent, tree, git.entries("diff-tree", "-r", "-z", "--no-renames", "--name-only", parent, tree))


def carry(git: Git, commit: str, onto: str) -> tuple[Candidate, list[str]]:
    """The change on its new tip, and the paths that conflict. Those hold git's conflict markers."""
    merge = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", onto, commit)
    tree, *conflicts = git.entries(*merge, may_be_absent=True)
    return between(git, onto, tree), conflicts
