"""An agent's change: the tip, plus the difference between the snapshots before and after the agent."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from runs.files.atomic import replacing
from runs.git.capture import ChangeReader
from runs.git.checkout import Checkout
from runs.git.command import Git
from runs.git.leaks import scan_change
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
    history: list[str] = field(default_factory=list)  # the commits beyond the parent, if the agent merged any

    @property
    def touched(self) -> list[str]:
        """The paths that the rules judge: to put a link in a file's place is to change it, even if that can't land."""
        return [*self.paths, *self.displaced]

    def commit(self, git: Git, message: str) -> str:
        return git("commit-tree", "--no-gpg-sign", "-p", self.parent, self.tree, stdin=message)

    @waits_for_room
    def save_redacted_diff(self, git: Git, path: Path, secrets: Secrets) -> "Candidate":
        """Save the diff, which at no moment holds a secret, and say whether the change adds one to the repository."""
        if self.paths:
            require_bounded(git, self.parent, self.tree, self.paths)
        scan = scan_change(git, self.parent, self.tree, self.paths, secrets)
        with replacing(path, durable=False) as file:
            if scan.found:
                with TemporaryFile(dir=git.env["GIT_DIR"]) as whole:
                    self._write_diff(git, whole)
                    whole.seek(0)
                    file.writelines(scan.redacted(whole))
            elif self.paths:
                self._write_diff(git, file)
        return replace(self, leaks=self.leaks or scan.leaks)

    @waits_for_room
    def save_diff(self, git: Git, path: Path) -> None:
        """Save the diff as it is, secrets included."""
        with replacing(path, durable=False) as file:
            if self.paths:
                require_bounded(git, self.parent, self.tree, self.paths)
                self._write_diff(git, file)

    def redact_diff(self, git: Git, path: Path, secrets: Secrets) -> "Candidate":
        """Replace what `save_diff` has saved."""
        return self.save_redacted_diff(git, path, secrets)

    def _write_diff(self, git: Git, file: BinaryIO) -> None:
        git("diff-tree", "-p", "--binary", "--no-renames", self.parent, self.tree, into=file)


def capture(checkout: Checkout, tip: str, before: str) -> Candidate:
    """`before` is the tree that setup left, or `tip` where there is no setup."""
    reader = ChangeReader(checkout, tip, before)
    tree, paths = reader.read()
    left_out = list(reader.left_out.items())
    return Candidate(tip, tree, paths, left_out=left_out, displaced=reader.displaced, history=reader.history)
