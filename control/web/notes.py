"""An experiment's notes on its page."""

from contextlib import suppress
from dataclasses import dataclass

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render

from control.models import Experiment
from control.models.commands import CommandAction
from control.services import notes, permissions
from control.web.access import SignedInRequest
from runs.errors import PawlError, explain
from runs.files.text import printable


@dataclass(frozen=True)
class ShownNotes:
    text: str = ""
    problem: str = ""  # why they can't be read


def notes_of(experiment: Experiment) -> ShownNotes:
    try:
        return ShownNotes(notes.read(experiment))
    except (PawlError, OSError) as error:
        return ShownNotes(problem=printable(explain(error)))


def notes_stamp(experiment: Experiment) -> object:
    """Changes whenever the notes do."""
    stamps: list[object] = []
    if experiment.remote:
        stamps += experiment.commands.filter(action=CommandAction.NOTES).values_list("pk", flat=True)
    with suppress(OSError):
        about = experiment.folder.notes.stat()
        stamps.append((about.st_ino, about.st_size, about.st_mtime_ns))
    return stamps


def notes_editor(request: SignedInRequest, pk: int) -> HttpResponse:
    """The form, with the notes as they are now. It is no live part of the page, so news never touches it."""
    permissions.require_operator(request.user)
    experiment = get_object_or_404(Experiment, pk=pk)
    return render(request, "experiments/_notes_editor.html", {"experiment": experiment, "notes": notes_of(experiment)})
