"""The forms that make a mission and write a card. The definition's own rules validate them."""

from typing import Any

import tomli_w
from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect

from control.models import Project
from control.services import cards, missions, permissions
from control.web.access import SignedInRequest
from control.web.fields import SectionedForm, agent_choices, code, command_keys, lines
from control.web.missions import card as card_page
from control.web.missions import mission as mission_page
from control.web.posting import posted, refusing, show_form
from runs.process.sandbox import unavailable_reason


def _prose(help_text: str, rows: int = 3, *, required: bool = False) -> forms.CharField:
    return forms.CharField(help_text=help_text, widget=forms.Textarea({"rows": rows}), required=required)


class MissionForm(SectionedForm):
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
    sandbox = forms.BooleanField(initial=lambda: not unavailable_reason(), required=False)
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

    def definition(self) -> str:
        data = self.cleaned_data
        roles = {}
        for role in ("worker", "auditor"):
            preset = {"preset": data[role]} if data[role] else {}
            if agent := preset | command_keys(data[f"{role}_command"]):
                roles[role] = {**agent, "sandbox": data["sandbox"]}
        top = self.given(["title", "goal", "rules", "gate", "setup", "progression"])
        tables = {"limits": self.given(["usd", "tokens"]), "approval": {"landing": data["landing"]}, "roles": roles}
        return tomli_w.dumps(top | tables, multiline_strings=True)


class PastedForm(SectionedForm):
    SECTIONS = {"Definition": ["project", "toml"]}

    project = forms.ModelChoiceField(Project.objects.all(), label="Repository", empty_label=None)
    toml = forms.CharField(label="The mission's TOML", widget=forms.Textarea({"class": "code", "rows": 20}))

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
        return self.cleaned_data | {"needs": self.cleaned_data["needs"].replace(",", " ").split()}


def create(request: SignedInRequest) -> HttpResponse:
    permissions.require_operator(request.user)
    if not Project.objects.exists():
        return redirect("add-project")
    kind = PastedForm if "toml" in request.GET else MissionForm
    form = kind(posted(request), initial={"project": request.GET.get("project")})
    if form.is_valid():
        with refusing(form, otherwise="toml"):
            return redirect(
                missions.submit(form.cleaned_data["project"], form.definition(), by=request.user, source="The mission")
            )
    return show_form(request, "missions/new.html", form)


def write_card(request: SignedInRequest, pk: int, *, is_new: bool) -> HttpResponse:
    permissions.require_operator(request.user)
    card = None if is_new else card_page.find(pk)
    mission = card.mission if card else mission_page.find(pk)
    initial = card and card.spec.model_dump() | {"needs": card.needs, "paths": "\n".join(card.spec.paths)}
    form = CardForm(posted(request), initial=initial or None)
    if form.is_valid():
        with refusing(form):
            if card:
                cards.edit(card, form.card(), by=request.user)
            else:
                cards.add(mission, form.card(), by=request.user)
            return redirect(mission)
    return show_form(request, "cards/form.html", form, card=card, mission=mission)
