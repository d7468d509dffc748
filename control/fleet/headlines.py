"""Keeping a run's headline in its row, so that no page or list has to ask git for a gain."""

import hashlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from django.db.models import F

from control.fleet.side_threads import SideThreads
from control.models import Experiment
from runs.errors import PawlError
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import State
from runs.experiment.results.headline import Headline, read_headline
from runs.files import documents
from runs.git.history import branch_stamp

_FOLLOW_THE_BRANCH = ("baseline_score", "best_score", "best_iter")


@dataclass(frozen=True)
class HeadlineReading:
    """What git said of a run, before the transaction that stores it."""

    stamp: str  # of all that it rests on
    headline: Headline | None = None  # None if the run has no state, or the row has it already
    is_in_the_row: bool = False

    def still_holds(self, experiment: Experiment, folder: Folder) -> bool:
        return self.stamp == stamp_of(folder) and (not self.is_in_the_row or is_stored(experiment, self.stamp))


def stamp_of(folder: Folder) -> str:
    """A value that differs whenever the headline may. It runs no git."""
    parts = [str(folder.path), *branch_stamp(folder.root, folder.branch)]
    with suppress(PawlError, OSError):
        if state := documents.load(folder.state, State):
            parts += [getattr(state, name) for name in (*_FOLLOW_THE_BRANCH, "base_commit", "best_commit", "unit")]
    for path in (folder.config, folder.inherited, folder.measurement, folder.baseline_file):
        with suppress(OSError):
            parts.append(path.stat().st_mtime_ns)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def is_stored(experiment: Experiment, stamp: str) -> bool:
    return bool(stamp == experiment.cursors.get("headline"))


def read(folder: Folder, stamp: str) -> HeadlineReading:
    """Ask git. No transaction may be open."""
    with suppress(PawlError, OSError, ValueError, OverflowError):  # the projector says what is wrong with the state
        if state := documents.load(folder.state, State):
            return HeadlineReading(stamp, read_headline(folder, state))
    return HeadlineReading(stamp)


def read_if_stale(experiment: Experiment, read: Callable[[Folder, str], HeadlineReading] = read) -> HeadlineReading:
    """The reading that `projector.update_rows` needs. No transaction may be open."""
    stamp = stamp_of(experiment.home)
    if is_stored(experiment, stamp):
        return HeadlineReading(stamp, is_in_the_row=True)
    return read(experiment.home, stamp)


def fold_into(fields: dict[str, Any], experiment: Experiment, reading: HeadlineReading) -> str:
    """Add the headline to the columns that were read from the files, and return the stamp for the row's cursors."""
    headline = reading.headline
    if (
        headline is None
        and "headline" in experiment.settings
        and (reading.is_in_the_row or "base_commit" not in fields)
    ):
        headline = experiment.headline
    if headline:
        fields |= _columns(headline, fields["settings"])
    return reading.stamp if headline is None or headline.is_checked else ""


class BranchFollower:
    """For experiments that run elsewhere. People change and merge the project's branch, which no worker sees."""

    def __init__(self) -> None:
        self._seen: dict[int, object] = {}
        self._following: SideThreads[int, None] = SideThreads()

    def follow_moved(self, fetched: dict[int, str]) -> None:
        """Start following each branch that has moved. `fetched` has the best commit that the project last got."""
        for pk in self._following.ended():  # the receipt says what is wrong, if anything was
            self._following.forget(pk)
        columns = ("pk", "best_commit", "cursors__headline", "project__path", "name", "flavor")
        for pk, best, cursor, path, name, flavor in Experiment.objects.exclude(remote="").values_list(*columns):
            stamp = (cursor, branch_stamp(Path(path), Folder(Path(path), name, flavor).branch))
            if fetched.get(pk) == best and self._seen.get(pk) != stamp and pk not in self._following:
                self._following.start(pk, partial(self._follow, pk, best, stamp))

    def _follow(self, pk: int, fetched: str, stamp: object) -> None:
        with suppress(PawlError, OSError):
            if not _follow_branch(pk, fetched):
                return
        self._seen[pk] = stamp


def _follow_branch(pk: int, fetched: str) -> bool:
    """Make the row's headline that of the project's branch. False if the row has changed meanwhile."""
    experiment = Experiment.objects.get(pk=pk)
    repository = experiment.repository
    if experiment.best_commit != fetched or repository.tip(experiment.branch) == experiment.headline.best_commit:
        return True
    folder = experiment.folder
    state = documents.load(folder.state, State)
    if state is None:
        return True
    columns = _columns(read_headline(folder, state, repository), experiment.settings)
    unchanged = Experiment.objects.filter(pk=pk, settings=experiment.settings, best_commit=fetched)
    return bool(unchanged.update(**columns, revision=F("revision") + 1))


def _columns(headline: Headline, settings: dict[str, Any]) -> dict[str, Any]:
    stored = headline.model_dump(mode="json", exclude_defaults=True)
    scores = {name: getattr(headline, name) for name in _FOLLOW_THE_BRANCH}
    return {**scores, "settings": {**settings, "headline": stored}}
