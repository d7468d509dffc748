"""Where an experiment's attempts come from, in their rows: what each built on, and what each combination holds."""

from collections.abc import Sequence
from typing import Any

from control.models import Experiment
from control.models.attempts import COMBINATION, ITERATION
from runs.experiment.records.state import Outcome, Record
from runs.files import documents
from runs.files.documents import Document

_FILES = ("combination.json", "parent.json")


class _Origin(Document):
    """Either of those files, which say it until there is a record."""

    parent_iter: int | None = None
    includes: list[int] = []


def columns(origin: Record | _Origin) -> dict[str, Any]:
    kind = COMBINATION if origin.includes else ITERATION
    return {"kind": kind, "parent_iter": origin.parent_iter, "includes": origin.includes, "kept_in": None}


def mark_kept(experiment: Experiment, records: Sequence[Record]) -> None:
    """Tell the attempts of each merged combination among the records that they are on the branch."""
    for record in records:
        if record.includes and record.outcome is Outcome.MERGED:
            experiment.attempts.filter(number__in=record.includes).update(kept_in=record.iter)


def sync_open(experiment: Experiment, in_progress: int, already_read: Sequence[int]) -> list[int]:
    """Fill in the attempts that have no record yet. Returns those that have an origin, for the next call."""
    folder = experiment.folder
    unfinished = experiment.attempts.filter(number__gte=in_progress, outcome="")
    found = []
    for number in unfinished.values_list("number", flat=True):
        if number in already_read:
            found.append(number)
            continue
        origins = (documents.load(folder.iteration(number) / name, _Origin) for name in _FILES)
        if origin := next(filter(None, origins), None):
            unfinished.filter(number=number).update(**columns(origin))
            found.append(number)
    return found


def count_combinations(experiment: Experiment, in_progress: int | None) -> int:
    """Those that the state counts as completed. It is written after the record, and names the attempt until then."""
    ended = experiment.attempts.derived().filter(kind=COMBINATION).exclude(outcome="")
    return ended.exclude(number=in_progress or 0).count()
