"""An agent's change: the tip, plus the difference between the snapshots before and after the agent."""

import mmap
import os
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

from runs.files.atomic import replacing
from runs.git.checkout import Checkout
from runs.git.command import Git, GitError
from runs.git.limits import require_bounded
from runs.git.snapshot import snapshot
from runs.process.secrets import Secrets


@dataclass(frozen=True)
class Candidate:
    parent: str
    tree: str
    paths: list[str]
    leaks: bool = False  # it adds a secret value to the repository

    def commit(self, git: Git, message: str) -> str:
        return git("commit-tree", "--no-gpg-sign", "-p", self.parent, self.tree, stdin=message)

    def save_diff(self, git: Git, path: Path) -> None:
        with replacing(path, durable=False) as file:
            if self.paths:
                require_bounded(git, self.parent, self.tree, self.paths)
                git("diff-tree", "-p", "--binary", "--no-renames", self.parent, self.tree, into=file)

    def redact_diff(self, git: Git, path: Path, secrets: Secrets) -> "Candidate":
        """Take the secrets out of the saved diff, and say whether any of them is new to the repository."""
        if not (self.paths and secrets.values):
            return self
        with path.open("rb") as diff, mmap.mmap(diff.fileno(), 0, access=mmap.ACCESS_READ) as view:
            if not (found := [value for value in secrets.values if view.find(value) >= 0]):
                return self
            with replacing(path, durable=False) as file:
                file.writelines(secrets.scrub(line) for line in diff)
        search = ("grep", "--count", "--fixed-strings", "-f", "-", self.parent)
        return replace(
            self, leaks=not all(git(*search, stdin=os.fsdecode(value), may_be_absent=True) for value in found)
        )


@dataclass(frozen=True)
class _Change:
    path: str
    mode: str  # all zeros for a deletion
    old: str
    new: str

    @property
    def is_edit(self) -> bool:
        return self.mode.startswith("100") and bool(self.old.strip("0"))


def capture(checkout: Checkout, tip: str, before: str) -> Candidate:
    """`before` is the tree that setup left, or `tip` where there is no setup."""
    after = snapshot(checkout)
    changes = _changes(checkout.git, before, after)
    own = [change for change in changes if not checkout.kept.match(change.path)]
    if before == tip and own == changes:
        return Candidate(tip, after, [change.path for change in changes])
    with TemporaryDirectory(dir=checkout.git_dir) as folder:
        scratch = Path(folder)
        git = checkout.git.using_index(scratch / "index")
        by_setup = {change.path: change for change in _changes(git, tip, before)}
        own = [_without_setup(git, change, by_setup.get(change.path), scratch) for change in own]
        git("read-tree", tip)
        git("update-index", "-z", "--index-info", stdin="".join(f"{c.mode} {c.new}\t{c.path}\0" for c in own))
        tree = git("write-tree")
    return Candidate(tip, tree, [change.path for change in _changes(checkout.git, tip, tree)])


def _changes(git: Git, old: str, new: str) -> list[_Change]:
    entries = git.entries("diff-tree", "-r", "-z", "--no-renames", old, new)
    described = zip(entries[1::2], map(str.split, entries[::2]), strict=True)
    return [_Change(path, mode, old_blob, new_blob) for path, (_, mode, old_blob, new_blob, _) in described]


def _without_setup(git: Git, change: _Change, by_setup: _Change | None, scratch: Path) -> _Change:
    """Where setup and the agent edited one file, keep the agent's lines alone."""
    if not (by_setup and by_setup.is_edit and change.is_edit):
        return change
    blobs = {scratch / "tip": by_setup.old, scratch / "setup": change.old, scratch / "agent": change.new}
    for path, blob in blobs.items():
        with path.open("wb") as file:
            git("cat-file", "blob", blob, into=file)
    with suppress(GitError):  # a binary file has no lines to tell apart
        git("merge-file", "--theirs", *map(str, blobs))
        return replace(change, new=git("hash-object", "-w", "--no-filters", str(scratch / "tip")))
    return change
