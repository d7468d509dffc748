"""Reading and editing an experiment's notes, which its agents edit too."""

from django.db import transaction
from django.db.models import F

from control.models import Experiment, User
from control.models.commands import CommandAction
from control.services import audit, permissions
from control.services.experiments import steer
from runs.experiment.records.notes import read_notes, require_short_enough
from runs.files.text import printable
from runs.process.secrets import Secrets


def read(experiment: Experiment) -> str:
    """The notes or, while an edit is on its way to a worker, that edit."""
    if experiment.remote and (edit := experiment.commands.filter(action=CommandAction.NOTES).last()):
        return str(edit.arguments["text"])
    return read_notes(experiment.folder)


def write(experiment: Experiment, text: str, edited_from: str | None = None, *, by: User) -> None:
    """Replace the notes. Given the text that was `edited_from`, what others have written since then is kept too."""
    permissions.require_operator(by)
    text = Secrets().redact(printable(text))
    require_short_enough(text)
    edit = {"text": text, "edited_from": edited_from and printable(edited_from)}
    if not experiment.remote:
        steer(experiment, CommandAction.NOTES, **edit)  # this may run git, so nothing is locked yet
    with transaction.atomic():
        # It may have been given to a worker in between, and then that needs the edit too.
        experiment.refresh_from_db(from_queryset=Experiment.objects.select_for_update())
        if experiment.remote:
            steer(experiment, CommandAction.NOTES, **edit)
        else:
            _send_with_queued_start(experiment)
        Experiment.objects.filter(pk=experiment.pk).update(revision=F("revision") + 1)
        audit.record(by, "experiment.edited", experiment, experiment.source.notes.name)


def _send_with_queued_start(experiment: Experiment) -> None:
    """A first start that waits for a worker carries the files, as they were when it was asked for."""
    for start in experiment.commands.filter(action=CommandAction.START, arguments__has_key="files"):
        start.arguments["files"][experiment.source.notes.name] = read_notes(experiment.source)
        start.save()
