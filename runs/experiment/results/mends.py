"""Mends: the commits that cards land on an experiment's branch, to answer its pull request. They are Pawl's work."""

from collections.abc import Iterable

from runs.experiment.records.commit_marks import MENDS_TRAILER
from runs.git.command import Git
from runs.git.divergence import holds
from runs.git.history import Commit
from runs.git.repository import Repository
from runs.git.undoing import undo


def mends_among(repository: Repository, history: Iterable[Commit], branch: str) -> list[Commit]:
    """Those that name the branch. Other missions' cards, which an update may have brought, don't."""
    marked = (commit for commit in history if f"{MENDS_TRAILER}: {branch}" in commit.trailers.splitlines())
    return [commit for commit in marked if _holds_only_a_mend(repository, commit)]


def _holds_only_a_mend(repository: Repository, commit: Commit) -> bool:
    """A merge holds others' work too. A forge's squash holds the kept changes, and ends with the mend's trailers."""
    parents, *message = repository.git("rev-list", "-1", "--no-commit-header", "--format=%P%n%B", commit.id).split("\n")
    return len(parents.split()) == 1 and not any(line.startswith("Pawl-Attempt: ") for line in message)


class MendRemover:
    """Takes mends out of a tree in turn with the kept changes, newest first."""

    def __init__(self, repository: Repository, mends: Iterable[Commit]) -> None:
        self._repository = repository
        self.left = list(mends)
        self.removed: list[Commit] = []

    def take_out(self, git: Git, tree: str, after: Commit | None = None) -> str:
        """The tree without the mends that came after a change, or without all that are left."""
        while self.left and not (after and holds(self._repository, after.id, self.left[0].id)):
            mend = self.left.pop(0)
            undone = undo(git, mend, tree)
            if undone.tree != tree:
                self.removed.append(mend)
            tree = undone.tree
        return tree
