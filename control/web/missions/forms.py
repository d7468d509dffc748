"""The forms that make a mission and write a card. The definition's own rules validate them."""

from functools import partial
from typing import Any

import tomli_w
from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect

from control.models import Project, TaskCard
from control.services import cards, missions, permissions, project_files
from control.web.access import SignedInRequest
from control.web.fields import SwitchField, agent_choices, code, command_keys, lines
from control.web.inheriting import InheritingForm
from control.web.missions import card as card_page
from control.web.missions import mission as mission_page
from control.web.missions.steps_field import CardStepsField, as_toml
from control.web.once import creates_once
from control.web.posting import posted, refusing, show_form
from control.web.stale import EditForm


def _prose(help_text: str, rows: int = 3, *, required: bool = False) -> forms.CharField:
    return forms.CharField(help_text=help_text, widget=forms.Textarea({"rows": rows}), required=required)


class MissionForm(InheritingForm):
    INHERITS = {
        **{name: name for name in ("rules", "gate", "setup", "teardown", "tests_first", "progression")},
        "landing": "approval.landing",
        "worker": "roles.worker.preset",
        "worker_command": "roles.worker.command",
        "auditor": "roles.auditor.preset",
        "auditor_command": "roles.auditor.command",
        "sandbox": "roles.worker.sandbox",
        "usd": "limits.usd",
        "tokens": "limits.tokens",
        "deadline": "limits.deadline",
    }
    FIELDS = {key: field for field, key in INHERITS.items()}
    SECTIONS = {
        "Goal": ["project", "goal"],
        "About": ["title", "rules"],
        "Evidence": ["gate", "setup", "teardown", "tests_first", "landing"],
        "Agents": ["worker", "worker_command", "auditor", "auditor_command", "sandbox"],
        "Limits": ["usd", "tokens", "deadline", "progression"],
    }
    WORKER = ("worker", "worker_command")

    title = forms.CharField(required=False)
    goal = _prose("A planner turns this into cards. Nothing is written until you approve them.", 4, required=True)
    rules = _prose("In every prompt.", 2)
    gate = code("Gate", "Must pass before a card lands.", "pytest -q", required=False)
    setup = code("Setup", "Runs first in each checkout.", "npm ci", required=False)
    teardown = code("Teardown", "Runs after each use of a checkout.", "docker compose down", required=False)
    tests_first = SwitchField(help_text="Refuses work whose tests also pass without it.")
    landing = SwitchField(label="A person approves each change before it lands")
    worker = forms.ChoiceField(choices=agent_choices, required=False)
    worker_command = code("Or the worker's command", example="bash worker.sh {prompt_file}", required=False)
    auditor = forms.ChoiceField(
        choices=lambda: [("", "None, or a command of my own"), *agent_choices()[1:]], required=False
    )
    auditor_command = code("Or the auditor's command", required=False)
    sandbox = SwitchField()
    usd = forms.FloatField(label="Dollars at most", required=False)
    tokens = forms.IntegerField(label="Tokens at most", required=False)
    deadline = forms.CharField(help_text="No agent runs after it. Such as 8h, or tomorrow 7am.", required=False)
    progression = forms.ChoiceField(
        label="The captain decides",
        choices=[
            ("", "By default: by itself"),
            ("auto", "By itself"),
            ("single_step", "Once for each Advance"),
            ("two_step", "Twice for each Advance"),
        ],
        required=False,
    )

    def definition(self) -> str:
        """The mission's TOML, with only the keys that the person has filled in."""
        top = self.given(["title", "goal", "rules", "gate", "setup", "teardown", "tests_first", "progression"])
        limits = self.given(["usd", "tokens", "deadline"])
        tables = {"limits": limits, "approval": self.given(["landing"]), "roles": self._roles()}
        return tomli_w.dumps(top | {name: table for name, table in tables.items() if table}, multiline_strings=True)

    def _roles(self) -> dict[str, dict[str, Any]]:
        """The one choice of a sandbox counts for every role. With none, a new role is confined as the worker is."""
        data = self.cleaned_data
        roles: dict[str, dict[str, Any]] = {}
        for role in ("worker", "auditor"):
            preset = {"preset": data[role]} if data[role] else {}
            if agent := preset | command_keys(data[f"{role}_command"]):
                roles[role] = dict(agent)
        for role in ("worker", "auditor", "planner", "screener"):
            is_inherited = bool(self.inherited.get(f"roles.{role}"))
            if data["sandbox"] is not None and (is_inherited or role in roles):
                roles.setdefault(role, {})["sandbox"] = data["sandbox"]
            elif role in roles and not is_inherited and self.inherited.get("roles.worker.sandbox"):
                roles[role]["sandbox"] = True
        return roles


class PastedForm(InheritingForm):
    SECTIONS = {"Definition": ["project", "toml"]}

    toml = forms.CharField(label="The mission's TOML", widget=forms.Textarea({"class": "code", "rows": 20}))

    def definition(self) -> str:
        return str(self.cleaned_data["toml"])


class CardForm(EditForm):
    title = forms.CharField()
    brief = _prose("What to do.", 6)
    acceptance = _prose("How an auditor can tell that it is done.")
    needs = code("Needs", "The keys of the cards that must land first.", required=False)
    paths = lines("May change only", "One pattern a line. Empty means anything.", "src")
    reviews = forms.IntegerField(help_text="Auditors that must agree.", min_value=0, required=False)
    steps = CardStepsField()

    def card(self) -> dict[str, Any]:
        """All the keys of a new card, and of a stored one those that the person has changed."""
        return self.changes() if self.initial else self.cleaned_data

    def clean_needs(self) -> list[str]:
        return str(self.cleaned_data["needs"]).replace(",", " ").split()


def form_class(request: SignedInRequest) -> type[MissionForm] | type[PastedForm]:
    return PastedForm if "toml" in request.GET else MissionForm


@creates_once()
def create(request: SignedInRequest) -> HttpResponse:
    permissions.require_operator(request.user)
    if not Project.objects.exists():
        return redirect("add-project")
    form = form_class(request).of(request)
    if form.is_valid():
        project = form.cleaned_data["project"]
        with refusing(form, form.FIELDS, otherwise="toml"):
            make = partial(missions.submit, project, form.definition(), by=request.user, source="The mission")
            return redirect(project_files.save_with(project, form.proposal(), make, by=request.user))
    return show_form(request, "missions/new.html", form)


def _as_written(card: TaskCard) -> dict[str, Any]:
    spec = card.spec
    return spec.model_dump() | {"needs": card.needs, "paths": "\n".join(spec.paths), "steps": as_toml(spec.steps)}


@creates_once()
def write_card(request: SignedInRequest, pk: int, *, is_new: bool) -> HttpResponse:
    permissions.require_operator(request.user)
    card = None if is_new else card_page.find(pk)
    mission = card.mission if card else mission_page.find(pk)
    form = CardForm(posted(request), initial=_as_written(card) if card else None)
    if form.is_valid():
        with refusing(form):
            if card is None:
                cards.add(mission, form.card(), by=request.user)
            elif changes := form.card():
                cards.edit(card, changes, by=request.user)
            return redirect(mission)
    return show_form(request, "cards/form.html", form, card=card, mission=mission)
