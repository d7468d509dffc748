"""Watching every experiment's files, whoever started its runner."""

import math
import os
from concurrent.futures import wait
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from threading import Thread
from typing import Literal

from django.db import transaction
from django.utils import timezone

from control.fleet import headlines, jobs, launcher, projector, remote_experiments
from control.fleet.headlines import HeadlineReading
from control.fleet.item_guard import Clock, ItemGuard
from control.fleet.side_threads import SideThreads
from control.fleet.wakeup import wakeup
from control.models import Experiment, Project
from control.models.failures import BackgroundTask
from runs.attempt import waiting
from runs.attempt.settings import PROJECT_FILE
from runs.errors import PawlError
from runs.experiment.records.folder import Folder
from runs.experiment.results.status import Status, read_status
from runs.experiment.running import recovery
from runs.files import lock
from runs.git.history import branch_stamp
from runs.home import FLAVORS
from runs.process import descendants

_SURVEY_EVERY = 0.9
_PATIENCE_WITH_GIT = 5  # seconds, for which one experiment's repository may hold up the others, once
_FEW = 20
_THOROUGH_EVERY = 10  # with more than a few experiments, an edit by hand may take this long to show


@dataclass
class _Watched:
    experiment: Experiment
    folder: Folder
    seen: object = None
    folder_changed_at: int = 0
    pushed: str = ""
    uploader: remote_experiments.ExperimentUploader = field(default_factory=remote_experiments.ExperimentUploader)

    @cached_property
    def _paths(self) -> list[str]:
        """What to stat. The folder stands for the files that are replaced whole, such as the state and a request."""
        folder = self.folder
        own = (folder.path, folder.config, folder.journal, folder.lock, folder.events, folder.path / waiting.NAME)
        from_people = (folder.guidance, folder.notes, folder.errands, folder.root / PROJECT_FILE)
        return list(map(str, (*own, *from_people)))

    def may_have_changed(self) -> bool:
        """Whether it is worth a closer look. This costs one stat, which any runner's first write changes."""
        was = self.folder_changed_at
        with suppress(OSError):
            self.folder_changed_at = os.stat(self._paths[0]).st_mtime_ns  # noqa: PTH116
        return was != self.folder_changed_at or self.experiment.is_running

    def stamp(self, *, said_to_run: bool) -> object:
        """A value that differs whenever the files, the branch or the lock's holder do.

        A runner signs the lock as it starts, so only one that is thought to run need be probed.
        """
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
        return stamps + branch_stamp(self.folder.root, self.folder.branch)


class ExperimentSupervisor:
    """Keeps experiments' rows up to date: on a server those in the repositories, on a worker those sent to it."""

    def __init__(self, worker: str | None = None, *, clock: Clock = timezone.now) -> None:
        self._worker = worker
        if worker:
            self._own = Experiment.objects.filter(worker=worker).exclude(remote="")
        else:
            self._own = Experiment.objects.filter(remote="")
        self._finding = ItemGuard(BackgroundTask.FIND_EXPERIMENTS, clock=clock)
        self._reading = ItemGuard(BackgroundTask.READ_EXPERIMENT, clock=clock)
        self._pushing = ItemGuard(BackgroundTask.PUSH_BEST, machine=worker or "", clock=clock)
        self._fetching = ItemGuard(BackgroundTask.FETCH_BEST, clock=clock)
        self._known_folders: set[str] = set()
        self._fetched: dict[int, str] = {}
        self._follower = headlines.BranchFollower()
        self._headlines: SideThreads[int, HeadlineReading] = SideThreads()
        self._watched: dict[int, _Watched] = {}
        self._surveyed_at = -math.inf
        self._thorough_at = -math.inf

    def tick(self, now: float) -> bool:
        """Look at the running experiments, and once a second at the others. Says whether any runs."""
        is_survey = now - self._surveyed_at >= _SURVEY_EVERY
        if is_survey:
            self._surveyed_at = now
            running = self._survey()
        else:
            running = set(self._own.filter(status=Status.RUNNING).values_list("pk", flat=True))
        is_thorough = is_survey and (len(self._watched) <= _FEW or now - self._thorough_at >= _THOROUGH_EVERY)
        if is_thorough:
            self._thorough_at = now

        failed = {failure.experiment_id for failure in self._reading.failures()}
        is_busy = False
        for pk, watched in self._watched.items():
            if pk in failed:
                if self._reading.is_backed_off(watched.experiment):
                    continue
                watched.seen = None
            is_due = (
                pk in running or watched.seen is None or (is_survey and (is_thorough or watched.may_have_changed()))
            )
            if is_due and not self._reading.run(watched.experiment, partial(self._update, watched, now, pk in running)):
                continue
            if watched.seen is None or watched.experiment.is_running:
                is_busy = True
        if self._worker:
            self._pushing.run_each_aside(self.unpushed(), self._push_best)
        return is_busy

    def unpushed(self) -> list[Experiment]:
        """A worker's experiments whose best commit is yet to reach the remote."""
        behind = [each for each in self._watched.values() if each.experiment.best_commit not in ("", each.pushed)]
        return [each.experiment for each in behind if each.folder.path.is_dir()]

    def _survey(self) -> set[int]:
        """Start watching the new experiments, and return those whose rows say that they run."""
        if not self._worker:
            projects = list(Project.objects.all())
            self._drop_moved({Path(project.path) for project in projects})
            self._finding.run_each(projects, self._find_experiments)
            if jobs.is_fleet():
                self._fetch_bests()
        statuses = dict(self._own.values_list("pk", "status"))
        for pk in self._watched.keys() - statuses.keys():
            self._known_folders.discard(str(self._watched.pop(pk).experiment.source.path))
        if new := statuses.keys() - self._watched.keys():
            for experiment in Experiment.objects.filter(pk__in=new).select_related("project"):
                self._known_folders.add(str(experiment.source.path))
                self._watched[experiment.pk] = _Watched(experiment, experiment.home)
        return {pk for pk, status in statuses.items() if status == Status.RUNNING}

    def _drop_moved(self, roots: set[Path]) -> None:
        """Those whose repository has been moved are then watched afresh, in its new place."""
        self._watched = {pk: watched for pk, watched in self._watched.items() if watched.folder.root in roots}

    def _find_experiments(self, project: Project) -> None:
        if not _folder_names(project) <= self._known_folders:
            projector.add_new_folders(project)

    def _fetch_bests(self) -> None:
        bests = Experiment.objects.exclude(remote="").exclude(best_commit="").values_list("pk", "best_commit")
        behind = [pk for pk, best in bests if self._fetched.get(pk) != best]
        rows = Experiment.objects.filter(pk__in=behind).select_related("project") if behind else []
        self._fetching.run_each_aside(rows, self._fetch_best)
        self._follower.follow_moved(self._fetched)

    def _fetch_best(self, experiment: Experiment) -> None:
        if remote_experiments.fetch_best(experiment):
            self._fetched[experiment.pk] = experiment.best_commit

    def _push_best(self, experiment: Experiment) -> None:
        self._watched[experiment.pk].pushed = remote_experiments.push_best(experiment)

    def _headline(self, watched: _Watched) -> HeadlineReading:
        """Ask git if need be, on a thread that is left to itself if that takes long."""
        pk = watched.experiment.pk

        def read_aside(folder: Folder, stamp: str) -> HeadlineReading:
            if pk not in self._headlines:
                wait([self._headlines.start(pk, partial(headlines.read, folder, stamp))], _PATIENCE_WITH_GIT)
            if pk not in (ended := self._headlines.ended()):
                raise PawlError(f"{folder.root}: git is slow to answer. Pawl goes on once it does.")
            self._headlines.forget(pk)
            return ended[pk].result()

        return headlines.read_if_stale(watched.experiment, read_aside)

    def _update(self, watched: _Watched, now: float, said_to_run: bool) -> Literal[True]:
        """Bring one experiment's rows up to date, and on a worker the dashboard's copy of its files too."""
        try:
            if said_to_run:
                launcher.end_if_stuck(watched.folder)
            if not self._worker:
                if stamp := _stamp_if_changed(watched, said_to_run=said_to_run):
                    _read(watched, stamp, self._headline(watched), said_to_run=said_to_run)
            elif watched.folder.path.is_dir():
                stamp = _stamp_if_changed(watched, said_to_run=said_to_run)
                reading = self._headline(watched) if stamp else None
                with transaction.atomic():  # so that no row shows before its files do
                    if reading:
                        _read(watched, stamp, reading, said_to_run=said_to_run)
                    watched.uploader.send(watched.experiment, now, has_changed=bool(stamp))
        except Exception:
            # The rows were rolled back, so the next try starts afresh.
            watched.seen = None
            watched.uploader = remote_experiments.ExperimentUploader()
            with suppress(PawlError, OSError):
                _end_orphans(watched.folder, read_status(watched.folder).status)
            raise
        return True


def _stamp_if_changed(watched: _Watched, *, said_to_run: bool) -> object | None:
    """The files' stamp, unless the rows have them as they are.

    A service may have written the row since the last look, which `said_to_run` gives away.
    """
    stamp = watched.stamp(said_to_run=said_to_run)
    return None if stamp == watched.seen and said_to_run == watched.experiment.is_running else stamp


def _read(watched: _Watched, stamp: object, reading: HeadlineReading, *, said_to_run: bool) -> None:
    experiment = watched.experiment
    is_complete = projector.update_rows(experiment, reading)
    watched.seen = stamp if is_complete else None
    if said_to_run and not experiment.is_running:
        wakeup.set()  # its seat is free
    _end_orphans(watched.folder, experiment.status)


def _folder_names(project: Project) -> set[str]:
    homes = [Path(project.path, f".{flavor}") for flavor in FLAVORS]
    return {entry.path for home in homes if home.is_dir() for entry in list(os.scandir(home)) if entry.is_dir()}


def _end_orphans(folder: Folder, status: str) -> None:
    """End the agent of a runner that has died, or it would go on spending until someone resumes."""
    if status != Status.CRASHED or not folder.is_native:
        return
    orphans = recovery.leftovers(folder)
    if orphans and not lock.is_held(folder.lock):  # asked second, so that none of them is a new runner's
        Thread(target=descendants.end, args=[lambda: orphans], daemon=True).start()
