"""An agent's change: the tip, plus the difference between the snapshots before and after the agent."""

import mmap
import os
from dataclasses import dataclass, field, replace
from pathlib import Path

from runs.files.atomic import replacing
from runs.git.capture import ChangeReader
from runs.git.checkout import Checkout
from runs.git.command import Git
from runs.git.left_out import LeftOut
from runs.git.limits import require_bounded
from runs.outages import waits_for_room
from runs.process.secrets import Secrets


@dataclass(frozen=True)
class Candidate:
    parent: str
    tree: str
    paths: list[str]
    leaks: bool = False  # it adds a secret value to the repository
    left_out: list[LeftOut] = field(default_factory=list)  # what else the agent made, and why it is not here
    displaced: list[str] = field(default_factory=list)  # tracked, and replaced by a link that is left out

    @property
    def touched(self) -> list[str]:
        """The paths that the rules judge: to put a link in a file's place is to change it, even if that can't land."""
        return [*self.paths, *self.displaced]

    def commit(self, git: Git, message: str) -> str:
        return git("commit-tree", "--no-gpg-sign", "-p", self.parent, self.tree, stdin=message)

    @waits_for_room
    def save_diff(self, git: Git, path: Path) -> None:
        with replacing(path, durable=False) as file:
            if self.paths:
                require_bounded(git, self.parent, self.tree, self.paths)
                git("diff-tree", "-p", "--binary", "--no-renames", self.parent, self.tree, into=file)

    @waits_for_room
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


def capture(checkout: Checkout, tip: str, before: str) -> Candidate:
    """`before` is the tree that setup left, or `tip` where there is no setup."""
    reader = ChangeReader(checkout, tip, before)
    tree, paths = reader.read()
    return Candidate(tip, tree, paths, left_out=list(reader.left_out.items()), displaced=reader.displaced)
