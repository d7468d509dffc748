"""Carrying a change onto a tip that has moved, with no checkout."""

from dataclasses import replace

from runs.files.text import join_truncated
from runs.git.candidate import Candidate
from runs.git.changes import changes_between, tree_with
from runs.git.command import Git
from runs.git.screen import displaced_by_links, links_leading_out, screen
from runs.git.tree_files import TreeFiles
from runs.globs import Globs


def between(git: Git, parent: str, tree: str) -> Candidate:
    return Candidate(parent, tree, git.entries("diff-tree", "-r", "-z", "--no-renames", "--name-only", parent, tree))


def carry(git: Git, commit: str, onto: str) -> tuple[Candidate, list[str]]:
    """The change on its new tip, and the paths that conflict. Those hold git's conflict markers."""
    merge = ("merge-tree", "--write-tree", "-z", "--name-only", "--no-messages", onto, commit)
    tree, *conflicts = git.entries(*merge, may_be_absent=True)
    return between(git, onto, tree), conflicts


def without(git: Git, candidate: Candidate, paths: list[str]) -> Candidate:
    """The candidate with these paths as they were in its parent."""
    dropped = set(paths)
    changes = changes_between(git, candidate.parent, candidate.tree)
    tree = tree_with(git, candidate.parent, (change for change in changes if change.path not in dropped))
    return replace(between(git, candidate.parent, tree), left_out=candidate.left_out)


def screened(git: Git, candidate: Candidate, kept: Globs) -> Candidate:
    """A change that was not taken from a checkout of Pawl's, without the parts that never land."""
    changes = changes_between(git, candidate.parent, candidate.tree)
    allowed, refused = screen(git, candidate.parent, changes, kept)
    if allowed == changes:
        return candidate
    tree = tree_with(git, candidate.parent, allowed)
    paths = [change.path for change in allowed]
    left_out = [*candidate.left_out, *refused.items()]
    return replace(candidate, tree=tree, paths=paths, left_out=left_out, displaced=displaced_by_links(changes, refused))


def stray_links(git: Git, merged: Candidate) -> str | None:
    """What is wrong, if a merge has sent a link out of the repository. Two harmless links can do that together."""
    changes = changes_between(git, merged.parent, merged.tree)
    paths = links_leading_out(git, TreeFiles(git, merged.parent), changes)
    return f"through {join_truncated(paths)}, a link would lead out of the repository" if paths else None
