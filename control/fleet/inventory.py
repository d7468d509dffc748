"""Every run of a repository, experiment or mission, as retention and disk use see it."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from django.db.models import QuerySet

from control.models import Attempt, Experiment, Mission, Project
from runs.card.records.folder import mission_folder
from runs.experiment.results.status import Status
from runs.files import lock


@dataclass(frozen=True)
class RunFiles:
    folder: Path
    attempts: QuerySet[Attempt]
    is_live: bool  # at work, or expected to carry on
    pins: str | None = None  # the folder of refs that hold its unmerged work
    ended_at: datetime | None = None
    remote: str = ""  # where those refs are too


def of(project: Project) -> list[RunFiles]:
    return [*map(_experiment, project.experiments.all()), *map(_mission, project.missions.defer("source", "settings"))]


def _experiment(experiment: Experiment) -> RunFiles:
    unfinished = experiment.status in (Status.QUEUED, Status.RUNNING, Status.PAUSED, Status.CRASHED)
    return RunFiles(experiment.home.path, experiment.attempts.all(), unfinished or lock.is_held(experiment.home.lock))


def _mission(mission: Mission) -> RunFiles:
    is_live = not mission.has_ended or mission.attempts.filter(is_tended=True).exists()
    pins = f"refs/pawl/missions/{mission.pk}/"
    return RunFiles(mission_folder(mission.pk), mission.attempts.all(), is_live, pins, mission.ended_at, mission.remote)
