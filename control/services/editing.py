"""Changing an experiment's config, program and guidance, which people also edit by hand."""

import hashlib
from dataclasses import dataclass

from django.db import transaction

from control.fleet import projector
from control.models import Experiment, User
from control.services import audit, permissions
from control.services.experiments import steer
from runs.errors import ConfigError, ConflictError
from runs.experiment.records import guidance
from runs.experiment.settings.config import parse_config
from runs.files.atomic import write_atomic
from runs.files.text import printable, read_text

_MOST_CHARACTERS = 1_000_000


@dataclass(frozen=True)
class Texts:
    config: str
    program: str

    @property
    def version(self) -> str:
        return hashlib.sha256(f"{self.config}\0{self.program}".encode()).hexdigest()[:16]


def read(experiment: Experiment, *, by: User) -> Texts:
    """Not for viewers, since `[agent.env]` may hold a key."""
    permissions.require_operator(by)
    folder = experiment.source
    return Texts(*(read_text(path) if path.exists() else "" for path in (folder.config, folder.program)))


def write(experiment: Experiment, config: str | None, program: str | None, version: str = "", *, by: User) -> None:
    """Both files or neither. With `version`, only if they are still as they were read."""
    permissions.require_operator(by)
    _write(experiment, config, program, version, by)
    projector.sync(experiment)


@transaction.atomic
def _write(experiment: Experiment, config: str | None, program: str | None, version: str, by: User) -> None:
    Experiment.objects.select_for_update().filter(pk=experiment.pk).only("pk").get()  # two people take turns
    folder = experiment.source
    old = read(experiment, by=by)
    new = Texts(_cleaned(config, old.config, "config"), _cleaned(program, old.program, "program"))
    if version not in ("", old.version):
        raise ConflictError(f"{folder.path}: the files have changed since you read them, so nothing was saved.")
    if new.config != old.config:
        parse_config(new.config, folder)
    changes = ((folder.program, new.program, old.program), (folder.config, new.config, old.config))
    changed = {path: text for path, text, was in changes if text != was}
    for path, text in changed.items():
        write_atomic(path.resolve(), text)
    if experiment.remote and folder.program in changed:  # the config goes with the next start
        steer(experiment, "write", files={folder.program.name: new.program})
    if changed:
        audit.record(by, "experiment.edited", experiment, ", ".join(path.name for path in changed))


def withdraw(experiment: Experiment, key: str, *, by: User) -> None:
    """Take one piece of guidance out of every later prompt."""
    permissions.require_operator(by)
    folder = experiment.folder
    with transaction.atomic():
        experiment = Experiment.objects.select_for_update().get(pk=experiment.pk)
        if experiment.remote and (experiment.commands.exists() or not _is_mirrored(experiment)):
            raise ConflictError(f"The worker {experiment.worker} is yet to catch up. Try again in a moment.")
        entry = guidance.withdraw_guidance(folder, key)
        if experiment.remote:  # that was only the copy
            rest = printable(folder.guidance.read_text(encoding="utf-8-sig", errors="replace"))
            steer(experiment, "write", files={folder.guidance.name: rest})
        audit.record(by, "guidance.withdrawn", experiment, entry.text)
    projector.sync(experiment)


def _is_mirrored(experiment: Experiment) -> bool:
    """Whether the copy of guidance.jsonl holds all that the worker has reported."""
    copied, _ = guidance.read_guidance(experiment.folder)
    return [entry.key for entry in copied] == [guidance.Guidance(**entry).key for entry in experiment.guidance]


def _cleaned(text: str | None, old: str, key: str) -> str:
    """A browser's line ends, or a missing last one, are no change."""
    if text is None or printable(text).strip() == printable(old).strip():
        return old
    if not text.strip() or len(text) > _MOST_CHARACTERS:
        raise ConfigError(f"The {key} must have between 1 and {_MOST_CHARACTERS:,} characters.", key)
    return printable(text).rstrip() + "\n"
