"""Keeping a run's headline in its row, so that no page or list has to ask git for a gain."""

import hashlib
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.db import transaction

from control.models import Experiment
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import State
from runs.experiment.results.headline import Headline, read_headline
from runs.files import documents
from runs.git.history import branch_stamp

_FOLLOW_THE_BRANCH = ("baseline_score", "best_score", "best_iter")


def fold_into(fields: dict[str, Any], experiment: Experiment, folder: Folder) -> str:
    """Add the headline to the columns that were read from the files, and return the stamp of what it rests on.

    It is worked out again only if that differs from the stamp in the row's cursors.
    """
    stamp = _stamp(fields, folder)
    settings = fields["settings"]
    headline = experiment.headline if "headline" in experiment.settings else None
    if "base_commit" in fields and stamp != experiment.cursors.get("headline"):
        state = documents.load(folder.state, State)
        headline = read_headline(folder, state) if state else None
    if headline:
        fields |= _columns(headline, settings)
    return stamp if headline is None or headline.is_checked else ""


class BranchFollower:
    """For experiments that run elsewhere. People change and merge the project's branch, which no worker sees."""

    def __init__(self) -> None:
        self._seen: dict[int, object] = {}

    def moved(self, fetched: dict[int, str]) -> list[int]:
        """The experiments to `follow`. `fetched` has each one's best commit, as the project last got it."""
        columns = ("pk", "best_commit", "cursors__headline", "project__path", "name", "flavor")
        moved = []
        for pk, best, cursor, path, name, flavor in Experiment.objects.exclude(remote="").values_list(*columns):
            stamp = (cursor, branch_stamp(Path(path), Folder(Path(path), name, flavor).branch))
            if fetched.get(pk) == best and self._seen.get(pk) != stamp:
                self._seen[pk] = stamp
                moved.append(pk)
        return moved

    def follow(self, pk: int, fetched: str) -> None:
        """Make the row's headline that of the project's branch."""
        with transaction.atomic():
            experiment = Experiment.objects.select_for_update().get(pk=pk)
            repository = experiment.repository
            tip = repository.tip(experiment.branch)
            if experiment.best_commit != fetched or tip == experiment.headline.best_commit:
                return
            folder = experiment.folder
            if state := documents.load(folder.state, State):
                columns = _columns(read_headline(folder, state, repository), experiment.settings)
                Experiment.objects.filter(pk=pk).update(**columns, revision=experiment.revision + 1)


def _columns(headline: Headline, settings: dict[str, Any]) -> dict[str, Any]:
    stored = headline.model_dump(mode="json", exclude_defaults=True)
    scores = {name: getattr(headline, name) for name in _FOLLOW_THE_BRANCH}
    return {**scores, "settings": {**settings, "headline": stored}}


def _stamp(fields: dict[str, Any], folder: Folder) -> str:
    parts = [fields.get(name) for name in (*_FOLLOW_THE_BRANCH, "base_commit", "best_commit")]
    parts += [fields["settings"].get(name) for name in ("scorer_hash", "unit")]
    parts += branch_stamp(folder.root, folder.branch)
    for path in (folder.measurement, folder.baseline_file):
        with suppress(OSError):
            parts.append(path.stat().st_mtime_ns)
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]
