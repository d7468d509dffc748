"""Where an experiment's attempts come from, in their rows: what each built on, and what each combination holds."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from control.models import Experiment
from control.models.attempt_queries import COMBINATION, ITERATION
from runs.experiment.records import markers
from runs.experiment.records.picked import read_picked
from runs.experiment.records.state import Outcome, Record


def columns(parent_iter: int | None, includes: list[int]) -> dict[str, Any]:
    kind = COMBINATION if includes else ITERATION
    return {"kind": kind, "parent_iter": parent_iter, "includes": includes, "kept_in": None}


def mark_kept(experiment: Experiment, records: Sequence[Record]) -> None:
    """Tell the attempts of each merged combination among the records that they are on the branch."""
    for record in records:
        if record.includes and record.outcome is Outcome.MERGED:
            experiment.attempts.filter(number__in=record.includes).update(kept_in=record.iter)


def forget_unpicked(experiment: Experiment) -> None:
    """Delete the rows of an earlier pick. They only repeated attempts of the experiment that it was picked from."""
    folder = experiment.folder
    if (picked := read_picked(folder)) and picked.is_all_of(folder):
        experiment.attempts.exclude(number__in=[*picked.numbers, picked.measured_in]).delete()


def sync_open(experiment: Experiment, in_progress: int, already_read: Sequence[int]) -> list[int]:
    """Fill in the attempts that have no record yet. Returns those that have an origin, for the next call."""
    folder = experiment.folder
    unfinished = experiment.attempts.filter(number__gte=in_progress, outcome="")
    found = []
    for number in unfinished.values_list("number", flat=True):
        if number in already_read:
            found.append(number)
        elif combination := markers.find(folder.iteration(number), markers.CombinationFile):
            unfinished.filter(number=number).update(**columns(None, combination.includes))
            found.append(number)
        elif parent := markers.find(folder.iteration(number), markers.ParentFile):
            unfinished.filter(number=number).update(**columns(parent.parent_iter, []))
            found.append(number)
    return found


def count_combinations(experiment: Experiment, in_progress: int | None, since: datetime | None) -> int:
    """Those that the state counts as completed. It is written after the record, and names the attempt until then.

    Rows from before `since`, the run's start, are of a folder that has been made anew.
    """
    if since is None:
        return 0
    ended = experiment.attempts.derived().filter(kind=COMBINATION, started_at__gte=since).exclude(outcome="")
    return ended.exclude(number=in_progress or 0).count()
