"""Keeping a row for each of the project file's schedules."""

from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from django.db.models import F
from django.urls import reverse

from control.models import Notice, Project, ScheduledWork
from control.models.schedules import ScheduleKind
from control.notifications.outbox import announce
from runs.errors import PawlError, explain
from runs.experiment.records.folder import Folder
from runs.files.text import printable
from runs.project.arrivals import ScheduleSettings
from runs.project.user_files import UserFiles


def sync(project: Project, entries: Sequence[ScheduleSettings], now: datetime) -> None:
    """Make the rows say what the project file says. A schedule that is new, or has other times, counts from `now`."""
    times_by_work = defaultdict(set)
    for entry in entries:
        times_by_work[entry.work].add((entry.cron, entry.timezone))
    for kind, name in sorted(times_by_work.keys() - set(project.schedules.values_list("kind", "name"))):
        project.schedules.get_or_create(kind=kind, name=name)
    for schedule in project.schedules.all():
        written = sorted(times_by_work[schedule.kind, schedule.name])
        times = [{"cron": cron, "timezone": zone} for cron, zone in written]
        problem = _problem(schedule) if times else ""
        changes: dict[str, object] = {}
        if problem != schedule.problem:
            changes["problem"] = problem
        if times != schedule.times:
            schedule.times = times
            changes |= {"times": times, "next_at": schedule.first_time_after(now), "progress_before": ""}
        if changes:
            ScheduledWork.objects.filter(pk=schedule.pk).update(revision=F("revision") + 1, **changes)


def mission_text(schedule: ScheduledWork, *, may_fetch: bool = True) -> str:
    root = Path(schedule.project.path)
    text = UserFiles(root).read(schedule.name, may_fetch=may_fetch)
    if text is None:
        raise PawlError(f"{root / schedule.name}: there is no such file. Give its path from the repository's root.")
    return text


def announce_failure(schedule: ScheduledWork, words: str, now: datetime) -> None:
    """Tell that it didn't start. At most once a day, however often it is due."""
    title = f"{schedule.project}: the scheduled {schedule.kind} {schedule.name} didn't start"
    announce(f"schedule:{schedule.pk}:{now:%Y-%m-%d}", Notice.Kind.FAILED, title, words, reverse("overview"))


def _problem(schedule: ScheduledWork) -> str:
    """Look for what it starts, so that a misspelt name shows today, and not after the night."""
    try:
        if schedule.kind == ScheduleKind.MISSION:
            mission_text(schedule, may_fetch=False)
        else:
            Folder.find(Path(schedule.project.path), schedule.name)
    except (PawlError, OSError) as error:
        return printable(explain(error))
    return ""
