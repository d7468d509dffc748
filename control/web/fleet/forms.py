"""The forms that add or change a route, and that change a worker."""

import re
import shlex
from collections.abc import Mapping
from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect

from control.models import Route, Worker
from control.services import fleet, permissions
from control.web.access import SignedInRequest
from control.web.fields import SectionedForm, agent_choices, code, command_keys, lines
from control.web.once import creates_once
from control.web.posting import posted, refusing, show_form
from control.web.stale import EditForm
from runs.agents.programs import PROGRAMS

_PRICES = ("input", "cached_input", "output")
_BUDGET = ("usd", "tokens", "attempt_usd", "attempt_tokens")
_OWN = ("name", "tier", "max_at_once", "starts_per_minute", "requests_per_minute", "requests_at_once")
_AGENT = ("preset", "model", "args", "command", "format")
_VARIABLE = re.compile(r"""(?:export\s+)?(?P<name>[A-Za-z_]\w*)\s*(?:=\s*(?P<quote>["']?)(?P<value>.*)(?P=quote))?""")


class WorkerForm(EditForm):
    width = forms.IntegerField(min_value=0, max_value=1000, required=False)
    labels = forms.CharField(required=False)
    floor_gb = forms.FloatField(label="Disk floor, GB", min_value=0, required=False)
    gap = forms.FloatField(label="Seconds between starts", min_value=0, required=False)

    def __init__(self, worker: Worker, data: QueryDict | None = None) -> None:
        numbers = {"width": worker.width, "floor_gb": f"{worker.floor_gb:g}", "gap": f"{worker.gap:g}"}
        super().__init__(data, initial={**numbers, "labels": " ".join(worker.labels)})

    def clean_labels(self) -> list[str]:
        return str(self.cleaned_data["labels"]).replace(",", " ").split()


class RouteForm(EditForm, SectionedForm):
    SECTIONS = {
        "Route": ["name", "tier", *_AGENT, "env"],
        "Prices, in dollars for a million tokens": _PRICES,
        "Limits, across the fleet": [*_BUDGET, *_OWN[2:]],
    }

    name = code("Name", example="claude-sonnet")
    tier = code("Tier", 'A role draws it with tier = "..."', "strong")
    preset = forms.ChoiceField(label="Program", choices=agent_choices, required=False)
    model = code("Model", required=False)
    args = code("Further flags", "For the program, written as in a shell.", required=False)
    command = code("Or a command", "The prompt is at {prompt_file}, or on stdin if you leave that out.", required=False)
    format = forms.ChoiceField(
        label="Its output is that of",
        choices=[("", "No program"), *((name, each.title) for name, each in PROGRAMS.items())],
        required=False,
    )
    env = lines(
        "Its env",
        "NAME=value, one on a line. Saved values are never shown: a name alone keeps its value. Delete a line to "
        "remove its variable.",
        "ANTHROPIC_BASE_URL=https://api.anthropic.com",
    )
    input = forms.FloatField(required=False)
    cached_input = forms.FloatField(required=False)
    output = forms.FloatField(required=False)
    usd = forms.FloatField(label="Dollars in 24 hours", required=False)
    tokens = forms.IntegerField(label="Tokens in 24 hours", required=False)
    attempt_usd = forms.FloatField(label="Dollars an attempt", required=False)
    attempt_tokens = forms.IntegerField(label="Tokens an attempt", required=False)
    max_at_once = forms.IntegerField(label="Attempts at once", required=False)
    starts_per_minute = forms.IntegerField(label="Starts a minute", required=False)
    requests_per_minute = forms.IntegerField(label="Model requests a minute", required=False)
    requests_at_once = forms.IntegerField(label="Model requests at once", required=False)

    def clean_args(self) -> list[str]:
        try:
            return shlex.split(self.cleaned_data["args"])
        except ValueError as error:
            raise forms.ValidationError(f"{error}. Write the flags as in a shell.") from None

    def __init__(self, *args: Any, saved_env: Mapping[str, str] = {}, **options: Any) -> None:
        super().__init__(*args, **options)
        self._saved_env = saved_env
        self.initial["env"] = "\n".join(saved_env)

    def clean_env(self) -> dict[str, str]:
        """An error names its line by number, since the line may be a key."""
        if "env" not in self.data:
            return dict(self._saved_env)
        env = {}
        for number, line in enumerate(self.cleaned_data["env"], 1):
            found = _VARIABLE.fullmatch(line)
            if not found or (found["value"] is None and found["name"] not in self._saved_env):
                raise forms.ValidationError(f"Variable {number} needs a name and a value. Write it as NAME=value.")
            env[found["name"]] = self._saved_env[found["name"]] if found["value"] is None else found["value"]
        return env

    def route(self, old: dict[str, Any]) -> dict[str, Any]:
        """Keys of `old` that the form lacks, such as a `sandbox` given through the API, are kept."""
        agent = {key: value for key, value in old.items() if key not in (*_AGENT, "prices", "stdin")}
        agent |= self.given((*_AGENT, "env")) | command_keys(self.cleaned_data["command"])
        if prices := self.given(_PRICES):
            agent["prices"] = prices
        return {**self.given(_OWN), "agent": agent, "budget": self.given(_BUDGET)}


@creates_once()
def write_route(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    permissions.require_operator(request.user)
    route = get_object_or_404(Route, pk=pk) if pk is not None else Route()
    agent = route.agent.model_dump(mode="json")
    initial = {**vars(route), **agent, **(agent["prices"] or {}), **route.budget.model_dump()}
    initial["args"] = shlex.join(route.agent.args)
    form = RouteForm(posted(request), initial=initial, saved_env=route.agent.env)
    form.fields["name"].disabled = pk is not None
    if form.is_valid():
        with refusing(form):
            if pk is None:
                fleet.add_route(form.route(agent), by=request.user)
            else:
                fleet.change_route(route, form.route(agent), by=request.user)
            return redirect("fleet")
    return show_form(request, "fleet/route.html", form)
