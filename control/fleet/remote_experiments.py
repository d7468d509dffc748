"""A worker's side of an experiment that was queued, or sent to it: commands in; files and commits out."""

import logging
import math
from contextlib import suppress
from pathlib import Path

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from control.fleet import headlines, projector, steering
from control.fleet.artifact_upload import FolderUploader
from control.models import Command, Experiment
from control.notifications.experiments import announce_ending, is_under_way
from runs.errors import ConflictError, PawlError, explain
from runs.experiment.results.status import Status
from runs.files.atomic import write_atomic
from runs.files.text import printable
from runs.git import remote
from runs.git.repository import Repository

logger = logging.getLogger(__name__)
# What the receipt and the pages read. The rest of the folder is in rows already.
_SHARED = (
    "config.toml",
    "inherited.toml",
    "program.md",
    "guidance.jsonl",
    "notes.md",
    "state.json",
    "iterations.jsonl",
    "yardstick.json",
    "canary.json",
    "unit.json",
    "measurement.json",
    "updates.jsonl",
    "watches.jsonl",
    "inquiries.jsonl",
)
_SEND_EVERY = 0.3


def run_commands(experiment: Experiment) -> None:
    """Carry out the experiment's commands in order. A start waits until the scheduler has given it a seat."""
    for command in list(experiment.commands.all()):
        if command.action == "start" and experiment.is_queued:
            if experiment.remote and not experiment.cloned.path.is_dir():
                return
            continue
        try:
            if experiment.remote:
                _clone(experiment, command)
            steering.obey(experiment.folder, command.action, command.arguments)
        except (PawlError, OSError) as error:
            _refuse(experiment, command, error)
        reading = headlines.read_if_stale(experiment)
        with transaction.atomic():
            command.delete()
            is_complete = projector.sync(experiment, reading)
        if not is_complete:
            projector.sync(experiment)


class ExperimentUploader:
    """Keeps the dashboard's copy of one experiment's files up to date."""

    def __init__(self) -> None:
        self._uploaders: dict[Path, FolderUploader] = {}
        self._open: set[int] = set()
        self._sent_through = -1
        self._sent_at = -math.inf

    def send(self, experiment: Experiment, now: float, *, has_changed: bool) -> None:
        if not has_changed and now - self._sent_at < _SEND_EVERY:
            return
        self._sent_at = now
        folder = experiment.cloned
        recent = experiment.attempts.order_by("-number").values_list("number", "outcome")
        attempts = dict(recent.filter(number__gt=self._sent_through) | recent.filter(number__in=self._open))
        self._open = {number for number, outcome in attempts.items() if not outcome}
        self._sent_through = max([self._sent_through, *attempts])
        news = [
            self._uploader(experiment, folder.path).send(only=_SHARED),
            self._uploader(experiment, folder.baseline).send(),
        ]
        for number, outcome in attempts.items():
            news.append(self._uploader(experiment, folder.iteration(number)).send(is_last=bool(outcome)))
            if outcome:
                del self._uploaders[folder.iteration(number)]
        if any(news):
            Experiment.objects.filter(pk=experiment.pk).update(revision=F("revision") + 1)

    def _uploader(self, experiment: Experiment, path: Path) -> FolderUploader:
        name = Path(experiment.mirror, path.relative_to(experiment.cloned.path))
        return self._uploaders.setdefault(path, FolderUploader(path, str(name)))


def push_best(experiment: Experiment) -> str:
    """Push the best commit from the worker's clone to the remote, and return it."""
    ref = f"refs/pawl/experiments/{experiment.pk}/best{experiment.clone}"
    best = experiment.best_commit
    remote.push(Repository(experiment.cloned.root), experiment.remote, best, ref)
    return best


def fetch_best(experiment: Experiment) -> bool:
    """Give the project's repository the branch of an experiment that runs elsewhere, by fast-forward alone.

    False if that can't be done yet, as when its worker is still pushing the commit.
    """
    repository = Repository(experiment.source.root)
    best = experiment.best_commit
    with suppress(PawlError, OSError):
        remote.fetch(repository, experiment.remote, [best])
        tip = repository.tip(experiment.branch)
        if tip != best and (tip is None or repository.git("merge-base", tip, best) == tip):
            repository.move(experiment.branch, best, expected=tip)
        return True
    return False


def _clone(experiment: Experiment, command: Command) -> None:
    folder = experiment.cloned
    if command.action == "start" and not folder.state.exists():
        repository = remote.clone(experiment.remote, experiment.clone)
        base = command.arguments["base"]
        remote.fetch(repository, experiment.remote, [base])
        repository.git("checkout", "--quiet", "--force", "--detach", base)
        folder.path.mkdir(parents=True, exist_ok=True)
    elif not folder.path.is_dir():
        raise PawlError(f"{folder.path}: the worker {experiment.worker} no longer has this folder.")
    elif command.action == "update":
        with suppress(PawlError):  # the runner then says so, where the person who asked can see it
            remote.fetch(Repository(folder.root), experiment.remote, [command.arguments["commit"]])


def _refuse(experiment: Experiment, command: Command, error: PawlError | OSError) -> None:
    message = printable(explain(error))
    logger.warning("%s: can't %s: %s", experiment.name, command.action, message)
    folder = experiment.home
    if command.action != "start" or isinstance(error, ConflictError):
        return
    if folder.path.is_dir():
        write_atomic(folder.refusal, message)
        return
    with transaction.atomic():
        row = Experiment.objects.filter(pk=experiment.pk)
        row.update(status=Status.FAILED, status_message=message, revision=F("revision") + 1)
        announce_ending(row.get(), timezone.now(), was_under_way=is_under_way(experiment))
