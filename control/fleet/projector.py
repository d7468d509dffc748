"""Copying an experiment's files into rows. Safe to repeat, and it never deletes a row because a file has gone."""

import socket
from pathlib import Path
from typing import Any

from django.db import transaction
from django.utils import timezone

from control.fleet import forgetting, headlines, origins
from control.fleet.cursor import read_on
from control.fleet.experiment_fields import noting, read_fields
from control.fleet.fan_ins import sync_rounds
from control.fleet.headlines import HeadlineReading
from control.fleet.item_guard import ItemGuard, values_from
from control.fleet.upsert import upsert
from control.models import Attempt, Event, Experiment, Project, Removal
from control.models.failures import BackgroundTask
from control.notifications.experiments import announce_ending, is_under_way
from control.notifications.outages import announce_outage
from runs.attempt.events import LoggedEvent
from runs.attempt.waiting import Wait
from runs.errors import ConflictError
from runs.experiment.records import state as files
from runs.experiment.records.folder import Folder
from runs.files.text import printable

_FROM_RECORD = (
    "started_at",
    "ended_at",
    "outcome",
    "score",
    "best_so_far",
    "agent_exit",
    "agent_killed_by_budget",
    "diff_lines",
    "samples",
)


def discover(project: Project) -> None:
    """Do `add_new_folders`. A failure shows with the repository, and is not raised."""
    ItemGuard(BackgroundTask.FIND_EXPERIMENTS).run(project, lambda: add_new_folders(project))


def add_new_folders(project: Project) -> None:
    """Give each experiment's folder in the repository a row, even one whose files can't be read."""
    known = set(project.experiments.values_list("flavor", "name"))
    for folder in Folder.all_in(Path(project.path)):
        if (folder.flavor, folder.name) not in known and not Removal.objects.hide(folder):
            reading = headlines.read(folder, headlines.stamp_of(folder))
            with transaction.atomic():
                experiment, _ = project.experiments.get_or_create(flavor=folder.flavor, name=folder.name)
                sync(experiment, reading)


def row_of(project: Project, folder: Folder) -> Experiment:
    """The row of a folder in the project's repository."""
    add_new_folders(project)
    if experiment := project.experiments.filter(flavor=folder.flavor, name=folder.name).first():
        return experiment
    raise ConflictError(f"{folder.name} has been removed. `pawl run {folder.name}` brings it back.")


def sync(experiment: Experiment, reading: HeadlineReading | None = None) -> bool:
    """Do `update_rows`, and return False if another call is needed. A failure shows on the page, and is not raised."""
    is_complete = ItemGuard(BackgroundTask.READ_EXPERIMENT).run(experiment, lambda: update_rows(experiment, reading))
    if is_complete is None:
        experiment.refresh_from_db()  # drops the values that were rolled back
        return True
    return is_complete


def update_rows(experiment: Experiment, reading: HeadlineReading | None = None) -> bool:
    """Bring the row, in place, up to date with the files. False if it needs another call, as for a long journal.

    A caller with a transaction open has taken the `reading` before that, since it may run git.
    """
    if reading:
        return bool(_update_rows(experiment, reading))
    is_complete = _update_rows(experiment, headlines.read_if_stale(experiment))
    if is_complete is None:
        is_complete = _update_rows(experiment, headlines.read_if_stale(experiment))
    return bool(is_complete)


@transaction.atomic
def _update_rows(experiment: Experiment, reading: HeadlineReading) -> bool | None:
    """None if it needs a new reading: this one is out of date, or the rows were of an earlier folder."""
    rows = Experiment.objects.select_for_update(of=["self"], no_key=True)
    experiment.refresh_from_db(from_queryset=rows.select_related("project"))
    if experiment.remote and not experiment.cloned.path.is_dir():
        return True  # its own worker projects it
    was_under_way = is_under_way(experiment)
    folder = experiment.folder
    problems: list[str] = []
    fields = read_fields(experiment, folder, problems)
    if not reading.still_holds(experiment, folder):
        return None
    if not experiment.remote and forgetting.is_made_anew(experiment, folder, fields.get("started_at")):
        forgetting.forget_results(experiment)
        return None
    headline_stamp = ""
    with noting(problems), values_from(folder.state):
        headline_stamp = headlines.fold_into(fields, experiment, reading)

    # Read after the state, so that a row that says "finished" has all its attempts.
    with values_from(folder.journal):
        records = read_on(folder.journal, files.Record, experiment.cursors.get("journal", {}))
        _save_records(experiment, records.entries)
    with values_from(folder.events):
        events = read_on(folder.events, LoggedEvent, experiment.cursors.get("events", {}), skip_corrupt=True)
        _save_events(experiment, events.entries)
    fields["cursors"] = {"journal": records.cursor, "events": events.cursor, "headline": headline_stamp}
    # In this order, since an error from the database must undo the whole transaction, and not just be noted.
    with values_from(folder.path / "round-*.json"), noting(problems):
        fields["cursors"]["rounds"] = sync_rounds(experiment, experiment.cursors.get("rounds", {}))
    in_progress = fields.get("iter_in_progress", experiment.iter_in_progress)
    if in_progress:
        if in_progress != experiment.iter_in_progress:
            with values_from(folder.state):
                _open_attempt(experiment, in_progress)
        with values_from(folder.iteration(in_progress)), noting(problems):
            already_read = experiment.cursors.get("origins", [])
            fields["cursors"]["origins"] = origins.sync_open(experiment, in_progress, already_read)
    if records.entries or fields.get("iterations_completed") != experiment.iterations_completed:
        since = fields.get("started_at", experiment.started_at)
        fields["combinations"] = origins.count_combinations(experiment, in_progress, since)
    if experiment.dismissed_at and _has_news(experiment, fields, events.entries):
        fields["dismissed_at"] = None
    fields["problems"] = [printable(problem) for problem in (*problems, records.problem) if problem]

    with values_from(f"{folder.state} or {folder.config.name}"):
        has_changed = _save_fields(experiment, fields)
    is_complete = not (records.is_full or events.is_full)
    if has_changed and is_complete:
        announce_ending(experiment, timezone.now(), was_under_way=was_under_way)
    if experiment.is_running and (wait := Wait.of_runner_in(folder.path)).is_long:
        announce_outage(experiment, wait.what, timezone.now())
    return is_complete


def _has_news(experiment: Experiment, fields: dict[str, Any], events: list[LoggedEvent]) -> bool:
    """Whether anything has happened since its failure was dismissed."""
    if any(name in fields and fields[name] != getattr(experiment, name) for name in ("status", "status_message")):
        return True
    return bool(events and experiment.dismissed_at and events[-1].ts > experiment.dismissed_at)


def worker_of(experiment: Experiment) -> str:
    return experiment.worker or socket.gethostname()


def _save_fields(experiment: Experiment, fields: dict[str, Any]) -> bool:
    """Save those that have changed, and say whether any has."""
    changed = {name: value for name, value in fields.items() if getattr(experiment, name) != value}
    for name, value in changed.items():
        setattr(experiment, name, value)
    if changed:
        experiment.revision += 1
        experiment.save(update_fields=[*changed, "revision"])
    return bool(changed)


def _save_events(experiment: Experiment, events: list[LoggedEvent]) -> None:
    rows = [Event.columns(event) | {"experiment_id": experiment.pk} for event in events]
    upsert(Event, rows, unique=["experiment_id", "seq"])


def _save_records(experiment: Experiment, records: list[files.Record]) -> None:
    rows = [
        {
            "experiment_id": experiment.pk,
            "number": record.iter,
            "notes": printable(record.notes),
            "summary": printable(record.summary),
            "commit": printable(record.commit or ""),
            "evidence": _evidence(record),
            "failure": record.failure or "",
            "route": printable(record.route),
            "tier": printable(record.tier),
            "dealt_at": record.started_at if record.route else None,
            **Attempt.columns(record),
            **origins.columns(record.parent_iter, record.includes),
            **{name: getattr(record, name) for name in _FROM_RECORD},
        }
        for record in records
    ]
    upsert(Attempt, rows, unique=["experiment_id", "number"], at_first={"worker": worker_of(experiment)})
    origins.mark_kept(experiment, records)
    forgetting.take_back_spend(experiment, records)
    if any(record.includes for record in records):
        origins.forget_unpicked(experiment)


def _evidence(record: files.Record) -> dict[str, Any]:
    evidence = record.evidence.model_dump(mode="json") if record.evidence else {}
    return {**evidence, "unit": printable(record.unit)} if record.unit else evidence


def _open_attempt(experiment: Experiment, number: int) -> None:
    first = experiment.events.filter(iter=number).first()
    defaults = {
        "worker": worker_of(experiment),
        "started_at": first.ts if first else timezone.now(),
    }
    experiment.attempts.get_or_create(number=number, defaults=defaults)
