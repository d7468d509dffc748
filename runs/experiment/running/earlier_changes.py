"""Taking up the change of an attempt that wasn't kept: to combine it, to measure it again or to build on it."""

from collections.abc import Iterator
from contextlib import contextmanager

from runs.experiment.records.state import Record
from runs.experiment.settings.preflight import RunContext
from runs.files.scratch import scratch_folder
from runs.files.text import join_truncated
from runs.git.candidate import Candidate
from runs.git.command import Git, GitError
from runs.git.merge import between, screened, stray_links
from runs.git.private import private_git
from runs.git.replay import has_tree, patched, replay
from runs.globs import Globs


class UnusableError(Exception):
    """An attempt's change can't be had on this commit. The message goes on from "attempt N"."""


class NothingNewError(UnusableError):
    """The commit has the change already."""


class EarlierChanges:
    """Makes recorded changes again, under today's boundaries."""

    def __init__(self, context: RunContext, git: Git) -> None:
        self.git = git
        self._context = context

    def on_top_of(self, record: Record, commit: str, *, wins_conflicts: bool = False) -> Candidate:
        """The attempt's change, made on `commit`. Raises UnusableError.

        With `wins_conflicts`, a file that both have changed in one place is taken as the attempt left it.
        """
        change, conflicts = replay(self.git, self._as_made(record, commit), commit)
        if conflicts and not wins_conflicts:
            raise UnusableError(f"conflicts in {join_truncated(conflicts)} with what was kept since")
        if not change.paths:
            raise NothingNewError("adds nothing to what was kept since")
        denial = self._context.boundaries.check_change(self.git, change)
        if fault := denial.reason if denial else stray_links(self.git, change):
            raise UnusableError(f"is out of bounds: {fault}")
        return change

    def _as_made(self, record: Record, tip: str) -> Candidate:
        """No ref keeps the attempt's tree, so its saved diff stands in. Earlier releases recorded no base."""
        has_base = record.base is not None and has_tree(self.git, record.base)
        base = record.base if record.base and has_base else tip
        if has_base and record.tree and has_tree(self.git, record.tree):
            return between(self.git, base, record.tree)
        diff = self._context.folder.iteration(record.iter) / "changes.diff"
        try:
            tree = patched(self.git, base, diff)
        except GitError:
            raise UnusableError(f"can't be made again: {diff} is gone, or doesn't apply") from None
        if has_base and record.tree not in (None, tree):
            raise UnusableError(f"can't be made again: {diff} is not the change that was judged")
        return screened(self.git, between(self.git, base, tree), Globs([]))


@contextmanager
def open_earlier_changes(context: RunContext) -> Iterator[EarlierChanges]:
    with scratch_folder() as scratch:
        yield EarlierChanges(context, private_git(context.repository, scratch / "git", scratch))
