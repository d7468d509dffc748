"""Starting what a schedule names, once, through the same services as a person would.

A schedule stays due until its outcome is recorded. So if a server dies on the way, its claim runs out and the
schedule is fired again. A mission is recorded in the transaction that makes it. An experiment or a watch is a process,
so the second firing looks whether the first got as far as starting it.
"""

from pathlib import Path

from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.text import Truncator

from control.delivery import schedules
from control.delivery.claims import claiming
from control.fleet import projector
from control.models import Experiment, Mission, Role, ScheduledWork, User
from control.models.schedules import FiringOutcome, ScheduleKind, ScheduleQuerySet
from control.services import audit, experiments, missions, watches
from runs.errors import PawlError, explain
from runs.experiment.records.folder import Folder
from runs.experiment.results.status import Status
from runs.files.text import count_lines, printable
from runs.process.secrets import Secrets


class _OvertakenError(Exception):
    """The schedule was edited, or fired by another server, while its mission was being checked."""


def fire(schedule: ScheduledWork) -> None:
    """Fire it for the time that `schedule.next_at` holds, unless another server does."""
    with claiming(_still_due(schedule), schedule.pk, until="claimed_until") as is_claimed:
        if not is_claimed:
            return
        schedule.refresh_from_db(fields=["mission", "progress_before"])
        try:
            if schedule.kind == ScheduleKind.MISSION:
                _submit_mission(schedule)
            else:
                _start_process(schedule)
        except _OvertakenError:
            return
        except (PawlError, OSError) as error:
            _record(schedule, FiringOutcome.FAILED, explain(error))


def _submit_mission(schedule: ScheduledWork) -> None:
    last = schedule.mission
    if last and not last.has_ended:
        _record(schedule, FiringOutcome.SKIPPED, f"Mission {last.pk}, its last, is still {last.status}.")
        return

    def record(mission: Mission) -> None:
        if not _record(schedule, FiringOutcome.STARTED, f"It submitted mission {mission.pk}.", mission=mission):
            raise _OvertakenError

    source = Path(schedule.project.path, schedule.name)
    text = schedules.mission_text(schedule)
    missions.submit(schedule.project, text, by=_actor(schedule), source=source, on_created=record)


def _start_process(schedule: ScheduledWork) -> None:
    """Start an experiment, or a watch of one."""
    experiment = _experiment_of(schedule)
    is_watch = schedule.kind == ScheduleKind.WATCH
    is_going = watches.is_running(experiment) if is_watch else experiment.is_live
    progress = _progress(schedule, experiment)
    what = f"The watch of {experiment.name}" if is_watch else experiment.name
    was_started = bool(schedule.progress_before) and (is_going or progress != schedule.progress_before)
    if was_started:
        outcome, words = FiringOutcome.STARTED, f"{what} was started just before its server stopped."
    elif is_going:
        outcome, words = FiringOutcome.SKIPPED, f"{what} is still running."
    elif experiment.status == Status.PAUSED and not is_watch:
        outcome, words = FiringOutcome.SKIPPED, f"{what} is paused. Resume or stop it."
    else:
        if not _still_due(schedule).update(progress_before=progress):
            return
        if is_watch:
            watches.start(experiment, by=_actor(schedule))
        else:
            experiments.start(experiment, by=_actor(schedule), fresh=experiment.status != Status.NEW)
        outcome, words = FiringOutcome.STARTED, f"{what} was started."
    _record(schedule, outcome, words, experiment=experiment)


def _experiment_of(schedule: ScheduledWork) -> Experiment:
    """Its row, as its files are now."""
    project = schedule.project
    folder = Folder.find(Path(project.path), schedule.name)
    experiment = projector.row_of(project, folder)
    projector.sync(experiment)
    return experiment


def _progress(schedule: ScheduledWork, experiment: Experiment) -> str:
    """Words that differ once the experiment, or its watch, has done anything."""
    if schedule.kind == ScheduleKind.WATCH:
        return f"{count_lines(experiment.folder.watches)} watches"
    return f"{experiment.iterations_completed} done, {experiment.iter_in_progress} begun, until {experiment.deadline}"


@transaction.atomic
def _record(schedule: ScheduledWork, outcome: FiringOutcome, words: str, **started: Mission | Experiment) -> bool:
    """Write down how it went. Returns whether it was still due, and is now moved on to its next time.

    That time counts from now, which is why one firing makes up for all that were missed.
    """
    now = timezone.now()
    words = printable(Secrets().redact(words))
    was_due = _still_due(schedule).update(next_at=schedule.first_time_after(now), progress_before="")
    row = ScheduledWork.objects.filter(pk=schedule.pk)
    row.update(fired_at=now, outcome=outcome, message=words, revision=F("revision") + 1, **started)
    audit.record(_actor(schedule), f"schedule.{outcome}", f"{schedule.project}: {schedule}", words)
    if outcome == FiringOutcome.FAILED:
        schedules.announce_failure(schedule, words, now)
    return bool(was_due)


def _still_due(schedule: ScheduledWork) -> ScheduleQuerySet:
    return ScheduledWork.objects.filter(pk=schedule.pk, next_at=schedule.next_at)


def _actor(schedule: ScheduledWork) -> User:
    """An operator that is never saved, so that the audit trail and the mission name the schedule."""
    return User(username=f"({Truncator(str(schedule)).chars(140)})", role=Role.OPERATOR)
