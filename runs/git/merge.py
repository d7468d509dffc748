"""Carrying a change onto a tip that has moved, with no checkout."""

from pathlib import Path
from tempfile import TemporaryDirectory

from runs.git.candidate import Candidate
from runs.git.command import Git


def between(git: Git, parent: str, tree: str) -> Candidate:
    return Candidate(parent, tree, git.entries("diff-tree", "-r", "-z", "--no-renames", "--name-only", parent, tree))


def carry(git: Git, commit: str, onto: str) -> tuple[Candidate, list[str]]:
    """The change on its new tip, and the paths that conflict. Those hold git's conflict markers."""
    merge = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", onto, commit)
    tree, *conflicts = git.entries(*merge, may_be_absent=True)
    return between(git, onto, tree), conflicts


def without(git: Git, candidate: Candidate, paths: list[str]) -> Candidate:
    """The candidate with these paths as they were in its parent."""
    with TemporaryDirectory(dir=git.env["GIT_DIR"]) as scratch:
        git = git.using_index(Path(scratch, "index"))
        git("read-tree", candidate.parent)
        entries = git.entries("diff-tree", "-r", "-z", "--no-renames", candidate.parent, candidate.tree)
        changes = zip(map(str.split, entries[::2]), entries[1::2], strict=True)
        dropped = set(paths)
        kept = "".join(f"{about[1]} {about[3]}\t{path}\0" for about, path in changes if path not in dropped)
        git("update-index", "-z", "--index-info", stdin=kept)
        return between(git, candidate.parent, git("write-tree"))
