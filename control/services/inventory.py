"""Every kind of run that leaves files on this machine, as rebuild, retention and disk use see it."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from django.db import transaction
from django.db.models import F, QuerySet

from control.fleet import projector
from control.models import Attempt, Experiment, Project
from runs.experiment.status import Status
from runs.files import lock


@dataclass(frozen=True)
class Run:
    folder: Path
    attempts: QuerySet[Attempt]
    is_live: bool  # at work, or expected to carry on
    mirror: Callable[[], object]  # reads all its files into rows again


def _experiments(project: Project) -> Iterable[Run]:
    for experiment in project.experiments.all():
        unfinished = experiment.status in (Status.QUEUED, Status.RUNNING, Status.PAUSED, Status.CRASHED)
        is_live = unfinished or lock.is_held(experiment.folder.lock)
        yield Run(experiment.folder.path, experiment.attempts.all(), is_live, partial(_mirror, experiment))


@transaction.atomic
def _mirror(experiment: Experiment) -> None:
    if experiment.folder.path.is_dir():
        Experiment.objects.filter(pk=experiment.pk).update(
            cursors={}, iter_in_progress=None, revision=F("revision") + 1
        )
    while not projector.sync(experiment):
        pass


_KINDS: list[Callable[[Project], Iterable[Run]]] = [_experiments]


def of(project: Project) -> list[Run]:
    return [run for kind in _KINDS for run in kind(project)]
