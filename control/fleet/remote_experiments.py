"""A worker's side of an experiment that was queued, or sent to it: commands in; files and commits out."""

import logging
import math
from contextlib import suppress
from pathlib import Path

from django.db import transaction
from django.db.models import F

from control.fleet import projector, steering
from control.fleet.artifact_upload import FolderUploader
from control.models import Command, Experiment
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
    "program.md",
    "guidance.jsonl",
    "state.json",
    "iterations.jsonl",
    "yardstick.json",
    "measurement.json",
)
_SEND_EVERY, _PUSH_AGAIN = 0.3, 30


def obey_commands(experiment: Experiment) -> None:
    """In order. A start waits until the dealer has given it a seat."""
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
        with transaction.atomic():
            command.delete()
            projector.sync(experiment)


class ExperimentUploader:
    """Keeps the dashboard's copy of one experiment, and the remote's copy of its branch, up to date."""

    def __init__(self) -> None:
        self._mirrors: dict[Path, FolderUploader] = {}
        self._open: set[int] = set()
        self._sent_through = -1
        self._sent_at = self._push_at = -math.inf
        self._pushed = ""

    def send(self, experiment: Experiment, now: float, *, has_changed: bool) -> None:
        if not has_changed and now - self._sent_at < _SEND_EVERY:
            return
        self._sent_at, folder = now, experiment.cloned
        recent = experiment.attempts.order_by("-number").values_list("number", "outcome")
        attempts = dict(recent.filter(number__gt=self._sent_through) | recent.filter(number__in=self._open))
        self._open = {number for number, outcome in attempts.items() if not outcome}
        self._sent_through = max([self._sent_through, *attempts])
        news = [
            self._mirror(experiment, folder.path).send(only=_SHARED),
            self._mirror(experiment, folder.baseline).send(),
        ]
        for number, outcome in attempts.items():
            news.append(self._mirror(experiment, folder.iteration(number)).send(is_last=bool(outcome)))
            if outcome:
                del self._mirrors[folder.iteration(number)]
        if any(news):
            Experiment.objects.filter(pk=experiment.pk).update(revision=F("revision") + 1)

    def _mirror(self, experiment: Experiment, path: Path) -> FolderUploader:
        name = Path(experiment.mirror, path.relative_to(experiment.cloned.path))
        return self._mirrors.setdefault(path, FolderUploader(path, str(name)))

    def push(self, experiment: Experiment, now: float) -> None:
        if experiment.best_commit in ("", self._pushed) or now < self._push_at:
            return
        ref = f"refs/pawl/experiments/{experiment.pk}/best{experiment.clone}"
        try:
            remote.push(Repository(experiment.cloned.root), experiment.remote, experiment.best_commit, ref)
            self._pushed = experiment.best_commit
        except PawlError as error:
            self._push_at = now + _PUSH_AGAIN
            logger.warning("Can't push the best of %s: %s", experiment.name, error)


def bring_home(experiment: Experiment) -> bool:
    """Give the project's repository the branch of an experiment that runs elsewhere, by fast-forward alone."""
    repository, best = Repository(experiment.source.root), experiment.best_commit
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
        repository, base = remote.clone(experiment.remote, experiment.clone), command.arguments["base"]
        remote.fetch(repository, experiment.remote, [base])
        repository.git("checkout", "--quiet", "--force", "--detach", base)
        folder.path.mkdir(parents=True, exist_ok=True)
    elif not folder.path.is_dir():
        raise PawlError(f"{folder.path}: the worker {experiment.worker} no longer has this folder.")


def _refuse(experiment: Experiment, command: Command, error: PawlError | OSError) -> None:
    message = printable(explain(error))
    logger.warning("%s: can't %s: %s", experiment.name, command.action, message)
    folder = experiment.home
    if command.action != "start" or isinstance(error, ConflictError):
        return
    if folder.path.is_dir():
        write_atomic(folder.refusal, message)
    else:
        Experiment.objects.filter(pk=experiment.pk).update(
            status=Status.FAILED, status_message=message, revision=F("revision") + 1
        )
