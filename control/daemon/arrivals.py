"""The loop for work that arrives by itself: it follows each project file, fires schedules and asks for issues."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from django.utils import timezone

from control.daemon import firing
from control.delivery import issues, schedules
from control.fleet.item_guard import Clock, ItemGuard
from control.models import Project, ScheduledWork
from control.models.failures import BackgroundTask
from runs.attempt.settings import PROJECT_FILE
from runs.durations import duration_from_environment
from runs.project.file import ProjectFileSettings, read_settings

_REREAD_EVERY = timedelta(minutes=1)  # for what the file's own stamp doesn't show, such as a new experiment
_POLLS_TO_WAIT = (1, 2, 4, 8, 15)  # after each failure in a row


@dataclass
class _Reading:
    """What this server last found in a project file."""

    stamp: object
    read_at: datetime
    settings: ProjectFileSettings | None  # None if it can't be read


class ArrivalWatcher:
    def __init__(self, clock: Clock = timezone.now) -> None:
        self._clock = clock
        self._poll = timedelta(seconds=duration_from_environment("PAWL_FORGE_POLL", "60s"))
        self._readings: dict[int, _Reading] = {}
        self._asked: dict[int, tuple[str, datetime]] = {}  # the label that the forge last answered for, and when
        self._told: dict[int, datetime | None] = {}  # the time for which each schedule is known to be held up
        self._reading = ItemGuard(BackgroundTask.READ_PROJECT_FILE, clock=clock)
        self._firing = ItemGuard(BackgroundTask.FIRE_SCHEDULE, clock=clock)
        waits = [self._poll * polls for polls in _POLLS_TO_WAIT]
        self._asking = ItemGuard(BackgroundTask.READ_ISSUES, clock=clock, waits=waits)

    def tick(self) -> None:
        """Start all that is due, and wait for none of it."""
        settings = {project: found for project in Project.objects.all() if (found := self._settings_of(project))}
        self._fire_schedules(set(settings))
        to_ask = [project for project in settings if self._is_time_to_ask(project, settings[project])]
        self._asking.run_each_aside(to_ask, lambda project: self._ask(project, settings[project]))

    def _settings_of(self, project: Project) -> ProjectFileSettings | None:
        """Its project file, read again if that has changed."""
        if project.is_missing:  # which the overview says already
            self._reading.clear(project)
            return None
        now = self._clock()
        stamp = _stamp(Path(project.path, PROJECT_FILE))
        last = self._readings.get(project.pk)
        if last is None or last.stamp != stamp or abs(now - last.read_at) >= _REREAD_EVERY:
            settings = self._reading.run(project, partial(_read, project, now))
            last = self._readings[project.pk] = _Reading(stamp, now, settings)
        return last.settings

    def _fire_schedules(self, readable: set[Project]) -> None:
        """One whose project file can't be read stays due: it may have been taken out, or be about to be mended."""
        now = self._clock()
        due = list(ScheduledWork.objects.due(now).select_related("project"))
        self._firing.run_each_aside([each for each in due if each.project in readable], firing.fire)
        held = [each for each in due if each.project not in readable]
        for schedule in held:
            if self._told.get(schedule.pk) != schedule.next_at:
                words = f"{Path(schedule.project.path, PROJECT_FILE)} can't be read. It starts once that is mended."
                schedules.announce_failure(schedule, words, now)
        self._told = {schedule.pk: schedule.next_at for schedule in held}

    def _is_time_to_ask(self, project: Project, settings: ProjectFileSettings) -> bool:
        """After a failure, the guard says when. With no label there is nothing to ask again."""
        if project.pk not in self._asked or self._asking.has_failed(project):
            return True
        label, asked_at = self._asked[project.pk]
        return label != settings.label or (bool(label) and abs(self._clock() - asked_at) >= self._poll)

    def _ask(self, project: Project, settings: ProjectFileSettings) -> None:
        issues.bring_up_to_date(project, settings)
        self._asked[project.pk] = (settings.label, self._clock())


def _read(project: Project, now: datetime) -> ProjectFileSettings:
    settings = read_settings(Path(project.path))
    schedules.sync(project, settings.schedules, now)
    return settings


def _stamp(path: Path) -> object:
    with suppress(OSError):
        about = path.stat()
        return (path, about.st_ino, about.st_size, about.st_ctime_ns)
    return path
