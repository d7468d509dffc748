"""Deleting a run's results from the rows, while what it spent goes on counting."""

from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from django.db.models import F

from control.models import Experiment, Mission, RemovedSpend
from control.models.attempt_queries import COMBINATION
from runs.attempt.events import LoggedEvent
from runs.errors import PawlError
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import Record
from runs.files import journal
from runs.files.documents import D

_COST = (
    "input_tokens",
    "output_tokens",
    "usd",
    "cost_basis",
    "usage_is_partial",
    "charged_usd",
    "charged_tokens",
    "route",
    "dealt_at",
)


def keep_spend(run: Experiment | Mission) -> None:
    """Copy what each of its agents has cost. The caller deletes its attempts in the same transaction."""
    if isinstance(run, Experiment):
        about = {"run_name": run.name, "agent": str(run.settings.get("agent") or "Unknown")}
        attempts = run.attempts.exclude(kind=COMBINATION)
    else:
        about = {"run_name": run.title}
        attempts = run.attempts.exclude(role="", route="", usd=None)
    costs = [
        *attempts.values(*_COST, "started_at"),
        *(
            {**cost, "attempts": 0}
            for cost in run.inquiries.exclude(dealt_at=None).values(*_COST, started_at=F("dealt_at"))
        ),
    ]
    rows = (
        RemovedSpend(project_id=run.project_id, day=cost["started_at"].astimezone(UTC).date(), **about, **cost)
        for cost in costs
    )
    RemovedSpend.objects.bulk_create(rows, batch_size=500)


def take_back_spend(experiment: Experiment, records: list[Record]) -> None:
    """Count these attempts only once, if they had been removed and have rows again."""
    removed = RemovedSpend.objects.filter(run_name=experiment.name, attempts=1).exclude(agent="")
    if records and removed.exists():
        removed.filter(started_at__in=[record.started_at for record in records]).delete()


def is_made_anew(experiment: Experiment, folder: Folder, started_at: datetime | None) -> bool:
    """Whether the rows are of an earlier folder of this name: no file continues them. `started_at` is the state's."""
    if started_at and started_at == experiment.started_at:
        return False
    if not folder.config.exists() or not (experiment.attempts.exists() or experiment.events.exists()):
        return False
    if started_at is None and folder.state.exists():  # it can't be read, and so tells nothing
        return False
    with suppress(PawlError, OSError, ValueError, OverflowError):
        record = _first(folder.journal, Record)
        if record and experiment.attempts.filter(number=record.iter, started_at=record.started_at).exists():
            return False
        event = _first(folder.events, LoggedEvent)
        return not (event and experiment.events.filter(seq=event.seq, ts=event.ts).exists())
    return False


def forget_results(experiment: Experiment) -> None:
    """Leave the row as if its folder had never been read. The caller has it locked."""
    keep_spend(experiment)
    experiment.attempts.all().delete()
    experiment.events.all().delete()
    experiment.fan_ins.all().delete()
    blank = {"cursors": {}, "settings": {}, "combinations": 0, "iter_in_progress": None, "dismissed_at": None}
    Experiment.objects.filter(pk=experiment.pk).update(**blank, revision=F("revision") + 1)
    experiment.refresh_from_db(fields=[*blank, "revision"])


def _first(path: Path, kind: type[D]) -> D | None:
    return next((entry for entry, _ in journal.read(path, kind)), None)
