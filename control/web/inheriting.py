"""What the forms for a new experiment and a new mission share: the project file, and the fields that it fills."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from django import forms
from django.http import HttpRequest

from control.models import Project
from control.web.fields import SectionedForm, SwitchField
from runs.attempt.settings import PROJECT_FILE
from runs.errors import ConfigError, PawlError, explain
from runs.process.sandbox import unavailable_reason
from runs.project.detection import ProjectProposal, propose
from runs.project.file import parse_project, project_text

_MOST_ROWS = 40


@dataclass(frozen=True)
class ProjectFile:
    """The chosen repository's project file or, if it has none, the proposal for one."""

    text: str = ""
    proposal: ProjectProposal | None = None  # what was detected, if the text isn't saved yet
    problem: str = ""  # why it can't be used
    keys: dict[str, Any] = field(default_factory=dict)

    def get(self, dotted: str) -> Any:
        """The value of a key such as "roles.worker.model", or None."""
        value: Any = self.keys
        for part in dotted.split("."):
            value = (value or {}).get(part)
        return value


@dataclass(frozen=True)
class FoldedSection:
    title: str
    fields: list[forms.BoundField]
    is_open: bool
    gist: str  # what it holds, for while it is closed


class InheritingForm(SectionedForm):
    """A field that is left empty writes nothing, so the project file's value counts, and the field shows it."""

    INHERITS: Mapping[str, str] = {}  # the key of the project file that stands in for each field
    FIELDS: Mapping[str, str] = {}  # the field that fills each key of the run's own file
    ASKED = 1  # how many of the sections are never folded
    WORKER: Sequence[str] = ()  # the fields that can name the worker. They show when the project file names none

    project = forms.ModelChoiceField(Project.objects.all(), label="Repository", empty_label=None)
    project_file = forms.CharField(
        label=PROJECT_FILE,
        help_text="It is saved when you submit, for this run and later ones. Commit it. Leave it empty to save none.",
        widget=forms.Textarea({"class": "code", "spellcheck": "false"}),
        required=False,
    )

    @classmethod
    def of(cls, request: HttpRequest) -> Self:
        """The form for this request. A `refresh` asks for it again with what was typed, and submits nothing."""
        if request.method != "POST":
            return cls(initial={"project": request.GET.get("project")})
        if "refresh" not in request.POST:
            return cls(request.POST)
        typed = request.POST.dict()
        # What the form itself offered for the former file was not typed, and must not outrank the new one.
        if typed["refresh"] == "project":
            typed.pop("project_file", None)
        if typed.get("sandbox") == SwitchField.TICKED:
            del typed["sandbox"]
        return cls(initial=typed)

    def clean_project_file(self) -> str:
        text: str = self.cleaned_data["project_file"]
        try:
            parse_project(text, PROJECT_FILE)
        except ConfigError as error:
            raise forms.ValidationError(error.without_source) from None
        return text

    def clean(self) -> dict[str, Any]:
        """Ask for a worker in the form's own words, if neither it nor the project file names one."""
        is_named = self.inherited.get("roles.worker") or any(self[name].data for name in self.WORKER)
        if self.WORKER and not is_named and not self.inherited.problem:
            self.add_error(self.WORKER[0], "No agent is named yet. Choose a program, or give a command of your own.")
        return self.cleaned_data

    def proposal(self) -> str:
        """The project file to save. Empty for none."""
        return str(self.cleaned_data["project_file"])

    @cached_property
    def inherited(self) -> ProjectFile:
        sent = self.data if self.is_bound else self.initial
        chosen = str(sent.get("project") or "")
        projects = Project.objects.all()
        project = next((each for each in projects if str(each.pk) == chosen), projects.first())
        if project is None:
            return ProjectFile()
        # A POST without the field was shown no proposal, and inherits from none.
        typed = sent.get("project_file", "" if self.is_bound else None)
        return _project_file(Path(project.path), typed)

    @cached_property
    def layout(self) -> dict[str, Any]:
        """The sections that are always shown, and the folded ones, with their inherited values in place."""
        self._show_inherited_values()
        sections = list(self.sections().items())
        folded = [self._fold(title, fields) for title, fields in sections[self.ASKED :]]
        return {"asked": dict(sections[: self.ASKED]), "folded": folded}

    def _show_inherited_values(self) -> None:
        self.fields["project"].widget.attrs |= _asks_again("project", "#inherited", "outerHTML")
        self.fields["project_file"].widget.attrs |= _asks_again("project_file", "#folded", "morph")
        self.fields["project_file"].widget.attrs["rows"] = min(self.inherited.text.count("\n") + 4, _MOST_ROWS)
        self.fields["project_file"].initial = self.inherited.text
        values = {name: self.inherited.get(key) for name, key in self.INHERITS.items()}
        if "sandbox" in values:
            if self.inherited.get("roles.worker"):
                values["sandbox"] = bool(values["sandbox"])  # a worker that doesn't ask for one runs without
            else:
                self.fields["sandbox"].initial = not unavailable_reason()
        for name, value in values.items():
            _show_inherited(self.fields[name], value)

    def _fold(self, title: str, fields: list[forms.BoundField]) -> FoldedSection:
        needed = () if self.inherited.get("roles.worker") else self.WORKER
        is_open = any(each.errors or each.name in needed for each in fields)
        return FoldedSection(title, fields, is_open, ", ".join(str(each.label).lower() for each in fields))


def _project_file(root: Path, typed: str | None) -> ProjectFile:
    """`typed` is the proposal as the person has left it, if they have been shown one."""
    proposal = None
    text = ""
    try:
        saved = project_text(root)
        if saved is not None and not typed:
            text = saved
        else:
            proposal = propose(root)
            text = proposal.text if typed is None else typed
        return ProjectFile(text, proposal, keys=parse_project(text, PROJECT_FILE))
    except (PawlError, OSError) as error:
        return ProjectFile(text, proposal, problem=explain(error))


def _asks_again(name: str, part: str, swap: str) -> dict[str, str]:
    """The attributes by which a change to a field fetches one part of the form anew."""
    return {"hx-post": "", "hx-vals": f'{{"refresh": "{name}"}}', "hx-select": part, "hx-target": part, "hx-swap": swap}


def _show_inherited(shown: forms.Field, value: Any) -> None:
    if isinstance(shown, SwitchField):
        shown.offer_inherited(value)
    elif value in (None, ""):
        return
    elif isinstance(shown, forms.ChoiceField):
        choices = dict(shown.choices)  # type: ignore[arg-type]
        shown.choices = list((choices | {"": f"Inherited: {choices.get(value, value)}"}).items())
    else:
        shown.widget.attrs |= {"placeholder": "\n".join(value) if isinstance(value, list) else value}
        shown.is_inherited = True  # type: ignore[attr-defined]  # for its label
