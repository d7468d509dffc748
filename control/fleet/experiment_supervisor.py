"""Watching every experiment's files, whoever started its runner."""

import logging
import math
import os
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Thread

from django.db import Error, transaction

from control.fleet import jobs, projector, remote_experiments
from control.models import Experiment, Project
from runs.experiment.records.folder import Folder
from runs.experiment.results.status import Status
from runs.experiment.running import recovery
from runs.files import lock
from runs.home import FLAVORS
from runs.process import descendants

logger = logging.getLogger(__name__)
_SURVEY_EVERY = 0.9
_FEW, _THOROUGH_EVERY = 20, 10  # with more experiments than that, an edit by hand may take this long to show


@dataclass
class _Watched:
    experiment: Experiment
    folder: Folder
    seen: object = None
    folder_changed_at: int = 0
    courier: remote_experiments.ExperimentUploader = field(default_factory=remote_experiments.ExperimentUploader)

    @cached_property
    def _paths(self) -> list[str]:
        """The folder itself stands for the files that are replaced whole, such as the state and a request."""
        folder = self.folder
        return list(map(str, (folder.path, folder.config, folder.journal, folder.guidance, folder.lock, folder.events)))

    def has_stirred(self) -> bool:
        """One stat, which any runner's first write changes."""
        was = self.folder_changed_at
        with suppress(OSError):
            self.folder_changed_at = os.stat(self._paths[0]).st_mtime_ns  # noqa: PTH116
        return was != self.folder_changed_at or self.experiment.is_running

    def stamp(self, *, said_to_run: bool) -> object:
        """A runner signs the lock as it starts, so only one that is thought to run need be probed."""
        stamps: list[object] = []
        if said_to_run or self.experiment.is_running:  # the first probe changes the stamp, whatever it finds
            with suppress(OSError):
                stamps.append(lock.is_held(self.folder.lock))
        for path in self._paths:
            try:
                about = os.stat(path)  # noqa: PTH116 - this is most of what an idle server does
                stamps.append((about.st_ino, about.st_size, about.st_mtime_ns))
            except OSError:
                stamps.append(None)
        return stamps


class ExperimentSupervisor:
    def __init__(self, worker: str | None = None) -> None:
        """A server's watches the projects' own folders; a worker's, those that were sent to it."""
        self._worker = worker
        self._own = (
            Experiment.objects.filter(worker=worker).exclude(remote="")
            if worker
            else Experiment.objects.filter(remote="")
        )
        self._known: set[str] = set()
        self._brought: dict[int, str] = {}
        self._watched: dict[int, _Watched] = {}
        self._surveyed = self._searched = -math.inf

    def tick(self, now: float) -> bool:
        """Running experiments are looked at on every tick; the others once a second. Says whether any runs."""
        survey = now - self._surveyed >= _SURVEY_EVERY
        if survey:
            self._surveyed = now
            running = self._survey()
        else:
            running = set(self._own.filter(status=Status.RUNNING).values_list("pk", flat=True))
        is_thorough = survey and (len(self._watched) <= _FEW or now - self._searched >= _THOROUGH_EVERY)
        self._searched = now if is_thorough else self._searched
        for pk, watched in self._watched.items():
            if pk in running or watched.seen is None or (survey and (is_thorough or watched.has_stirred())):
                if self._worker:
                    self._send(watched, now, said_to_run=pk in running)
                else:
                    self._look_at(watched, said_to_run=pk in running)
        return any(watched.seen is None or watched.experiment.is_running for watched in self._watched.values())

    def _send(self, watched: _Watched, now: float, *, said_to_run: bool) -> None:
        if not watched.folder.path.is_dir():
            return
        try:
            with transaction.atomic():  # so that no row shows before its files do
                has_changed = self._look_at(watched, said_to_run=said_to_run)
                watched.courier.send(watched.experiment, now, has_changed=has_changed)
        except Error:
            watched.seen, watched.courier = None, remote_experiments.ExperimentUploader()
            raise
        watched.courier.push(watched.experiment, now)

    def _survey(self) -> set[int]:
        """Returns those whose rows say that they run."""
        for project in () if self._worker else Project.objects.all():
            with suppress(OSError):  # an unreadable repository shows as a problem on each of its experiments
                if not _folder_names(project) <= self._known:
                    projector.discover(project)
        if jobs.is_fleet() and not self._worker:
            self._bring_home()
        statuses = dict(self._own.values_list("pk", "status"))
        self._watched = {pk: watched for pk, watched in self._watched.items() if pk in statuses}
        if new := statuses.keys() - self._watched.keys():
            for experiment in Experiment.objects.filter(pk__in=new).select_related("project"):
                self._known.add(str(experiment.source.path))
                self._watched[experiment.pk] = _Watched(experiment, experiment.home)
        return {pk for pk, status in statuses.items() if status == Status.RUNNING}

    def _bring_home(self) -> None:
        for pk, best in Experiment.objects.exclude(remote="").exclude(best_commit="").values_list("pk", "best_commit"):
            if self._brought.get(pk) != best and remote_experiments.bring_home(Experiment.objects.get(pk=pk)):
                self._brought[pk] = best

    def _look_at(self, watched: _Watched, *, said_to_run: bool) -> bool:
        """A service may have written the row since the last look, which `said_to_run` gives away."""
        stamp = watched.stamp(said_to_run=said_to_run)
        if stamp == watched.seen and said_to_run == watched.experiment.is_running:
            return False
        watched.seen = stamp
        try:
            if not projector.sync(watched.experiment):
                watched.seen = None
        except Error:
            watched.seen = None
            raise
        except Exception:  # one broken experiment must not blind the team to the others
            logger.exception("Can't read %s", watched.folder.path)
        if watched.experiment.status == Status.CRASHED and watched.folder.is_native:
            _end_orphans(watched.folder)
        return True


def _folder_names(project: Project) -> set[str]:
    homes = [Path(project.path, f".{flavor}") for flavor in FLAVORS]
    return {entry.path for home in homes if home.is_dir() for entry in list(os.scandir(home)) if entry.is_dir()}


def _end_orphans(folder: Folder) -> None:
    """An agent whose runner has died would go on spending until someone resumes."""
    orphans = recovery.leftovers(folder)
    if orphans and not lock.is_held(folder.lock):  # asked second, so that none of them is a new runner's
        Thread(target=descendants.end, args=[lambda: orphans], daemon=True).start()
