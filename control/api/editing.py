from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from control.api.common import ApiRequest
from control.models import Experiment
from control.services import editing, notes

router = Router(tags=["experiments"])


class FilesIn(Schema):
    config: str | None = Field(None, description="The text of config.toml.")
    program: str | None = Field(None, description="The text of program.md.")
    version: str = Field("", description="As you read it. A 409 then tells you if the files have changed since.")


class FilesOut(Schema):
    config: str
    program: str
    version: str


class NotesIn(Schema):
    text: str
    edited_from: str | None = Field(None, description="The text that you read. Others' edits since then are kept.")


class NotesOut(Schema):
    text: str


@router.get("experiments/{int:pk}/files", response=FilesOut)
def read_files(request: ApiRequest, pk: int) -> editing.Texts:
    return editing.read(get_object_or_404(Experiment, pk=pk), by=request.user)


@router.patch("experiments/{int:pk}/files", response=FilesOut)
def write_files(request: ApiRequest, pk: int, body: FilesIn) -> editing.Texts:
    experiment = get_object_or_404(Experiment, pk=pk)
    editing.write(experiment, body.config, body.program, body.version, by=request.user)
    return editing.read(experiment, by=request.user)


@router.get("experiments/{int:pk}/notes", response=NotesOut)
def read_notes(request: ApiRequest, pk: int) -> NotesOut:
    return NotesOut(text=notes.read(get_object_or_404(Experiment, pk=pk)))


@router.put("experiments/{int:pk}/notes", response=NotesOut)
def write_notes(request: ApiRequest, pk: int, body: NotesIn) -> NotesOut:
    experiment = get_object_or_404(Experiment, pk=pk)
    notes.write(experiment, body.text, body.edited_from, by=request.user)
    return NotesOut(text=notes.read(experiment))


@router.delete("experiments/{int:pk}/guidance/{key}", response={204: None})
def withdraw_guidance(request: ApiRequest, pk: int, key: str) -> None:
    editing.withdraw(get_object_or_404(Experiment, pk=pk), key, by=request.user)
