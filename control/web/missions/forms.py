"""The forms that make a mission and write a card. The definition's own rules validate them."""

from typing import Any

import tomli_w
from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect, render

from control.models import Project
from control.services import audit, cards, missions
from control.web.access import Request
from control.web.fields import agent_choices, code, lines
from control.web.missions import card as card_page
from control.web.missions import mission as mission_page
from runs.errors import ConfigError, PawlError, explain
from runs.process.sandbox import obstacle


def _prose(help_text: str, rows: int = 3, *, required: bool = False) -> forms.CharField:
    return forms.CharField(help_text=help_text, widget=forms.Textarea({"rows": rows}), required=required)


class MissionForm(forms.Form):
    SECTIONS = {
        "Goal": ["project", "title", "goal", "rules"],
        "Evidence": ["gate", "setup", "landing"],
        "Agents": ["worker", "worker_command", "auditor", "auditor_command", "sandbox"],
        "Limits": ["usd", "tokens", "progression"],
    }

    project = forms.ModelChoiceField(Project.objects.all(), label="Repository", empty_label=None)
    title = forms.CharField(required=False)
    goal = _prose("A planner turns this into cards. Nothing is written until you approve them.", 4, required=True)
    rules = _prose("In every prompt.", 2)
    gate = code("Gate", "Must pass before a card lands.", "pytest -q", required=False)
    setup = code("Setup", "Runs first in each checkout.", "npm ci", required=False)
    landing = forms.BooleanField(label="A person approves each change before it lands", required=False)
    worker = forms.ChoiceField(choices=agent_choices, required=False)
    worker_command = code("Or the worker's command", example="bash worker.sh {prompt_file}", required=False)
    auditor = forms.ChoiceField(
        choices=lambda: [("", "None, or a command of my own"), *agent_choices()[1:]], required=False
    )
    auditor_command = code("Or the auditor's command", required=False)
    sandbox = forms.BooleanField(initial=lambda: not obstacle(), required=False)
    usd = forms.FloatField(label="Dollars at most", required=False)
    tokens = forms.IntegerField(label="Tokens at most", required=False)
    progression = forms.ChoiceField(
        label="The captain decides",
        choices=[
            ("auto", "By itself"),
            ("single_step", "Once for each Advance"),
            ("two_step", "Twice for each Advance"),
        ],
    )

    def sections(self) -> dict[str, list[forms.BoundField]]:
        return {title: [self[name] for name in names] for title, names in self.SECTIONS.items()}

    def definition(self) -> str:
        data, roles = self.cleaned_data, {}
        for role in ("worker", "auditor"):
            command = data[f"{role}_command"]
            stdin = "prompt" if command and "{prompt_file}" not in command else ""
            if agent := _given({"preset": data[role], "command": command, "stdin": stdin}):
                roles[role] = {**agent, "sandbox": data["sandbox"]}
        top = {key: data[key] for key in ("title", "goal", "rules", "gate", "setup", "progression")}
        tables = {
            "limits": _given({key: data[key] for key in ("usd", "tokens")}),
            "approval": {"landing": data["landing"]},
        }
        return tomli_w.dumps(_given(top) | tables | {"roles": roles}, multiline_strings=True)


class PastedForm(forms.Form):
    project = forms.ModelChoiceField(Project.objects.all(), label="Repository", empty_label=None)
    toml = forms.CharField(label="The mission's TOML", widget=forms.Textarea({"class": "code", "rows": 20}))

    def sections(self) -> dict[str, list[forms.BoundField]]:
        return {"Definition": list(self)}

    def definition(self) -> str:
        return str(self.cleaned_data["toml"])


class CardForm(forms.Form):
    title = forms.CharField()
    brief = _prose("What to do.", 6)
    acceptance = _prose("How an auditor can tell that it is done.")
    needs = code("Needs", "The keys of the cards that must land first.", required=False)
    paths = lines("May change only", "One pattern a line. Empty means anything.", "src")
    reviews = forms.IntegerField(help_text="Auditors that must agree.", min_value=0, required=False)

    def card(self) -> dict[str, Any]:
        data = self.cleaned_data
        paths = [line.strip() for line in data["paths"].splitlines() if line.strip()]
        return {**data, "needs": data["needs"].replace(",", " ").split(), "paths": paths}


def create(request: Request) -> HttpResponse:
    audit.require_operator(request.user)
    if not Project.objects.exists():
        return redirect("add-project")
    kind = PastedForm if "toml" in request.GET else MissionForm
    form = kind(request.POST if request.method == "POST" else None, initial={"project": request.GET.get("project")})
    if form.is_valid():
        try:
            return redirect(
                missions.submit(form.cleaned_data["project"], form.definition(), by=request.user, source="The mission")
            )
        except (PawlError, OSError) as error:
            _refuse(form, error)
    return render(request, "missions/new.html", {"form": form}, status=422 if form.is_bound else 200)


def write_card(request: Request, pk: int, *, is_new: bool) -> HttpResponse:
    audit.require_operator(request.user)
    card = None if is_new else card_page.find(pk)
    mission = card.mission if card else mission_page.find(pk)
    initial = card and card.spec.model_dump() | {"needs": card.needs, "paths": "\n".join(card.spec.paths)}
    form = CardForm(request.POST if request.method == "POST" else None, initial=initial or None)
    if form.is_valid():
        try:
            cards.edit(card, form.card(), by=request.user) if card else cards.add(mission, form.card(), by=request.user)
            return redirect(mission)
        except (PawlError, OSError) as error:
            _refuse(form, error)
    return render(
        request,
        "cards/form.html",
        {"form": form, "card": card, "mission": mission},
        status=422 if form.is_bound else 200,
    )


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, "")}


def _refuse(form: forms.Form, error: PawlError | OSError) -> None:
    """Show the error beside the field that caused it."""
    key = error.key if isinstance(error, ConfigError) else ""
    form.add_error(next((part for part in (*key.split("."), "toml") if part in form.fields), None), explain(error))
