"""The form that adds or changes a route."""

from typing import Any

from django import forms
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from control.models import Route
from control.services import audit, fleet
from control.web.access import Request
from control.web.fields import agent_choices, code
from runs.errors import ConfigError

_PRICES = ("input", "cached_input", "output")
_BUDGET = ("usd", "tokens", "attempt_usd", "attempt_tokens")
_OWN = ("name", "tier", "max_at_once", "starts_per_minute")
_AGENT = ("preset", "model", "command", "format")


class RouteForm(forms.Form):
    SECTIONS = {
        "Route": ["name", "tier", *_AGENT],
        "Prices, in dollars for a million tokens": _PRICES,
        "Limits, across the fleet": [*_BUDGET, *_OWN[2:]],
    }

    name = code("Name", example="claude-sonnet")
    tier = code("Tier", 'A role draws it with tier = "..."', "strong")
    preset = forms.ChoiceField(label="Program", choices=agent_choices, required=False)
    model = code("Model", required=False)
    command = code("Or a command", "The prompt is at {prompt_file}, or on stdin if you leave that out.", required=False)
    format = forms.ChoiceField(
        label="Its output is that of", choices=lambda: [("", "No program"), *agent_choices()[1:]], required=False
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

    def sections(self) -> dict[str, list[forms.BoundField]]:
        return {title: [self[name] for name in names] for title, names in self.SECTIONS.items()}

    def route(self, old: dict[str, Any]) -> dict[str, Any]:
        """Keys of `old` that the form lacks, such as an `env` given through the API, are kept."""
        agent = {key: value for key, value in old.items() if key not in (*_AGENT, "prices", "stdin")} | self._given(
            _AGENT
        )
        if prices := self._given(_PRICES):
            agent["prices"] = prices
        if "command" in agent and "{prompt_file}" not in agent["command"]:
            agent["stdin"] = "prompt"
        return {**self._given(_OWN), "agent": agent, "budget": self._given(_BUDGET)}

    def _given(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: self.cleaned_data[name] for name in names if self.cleaned_data[name] not in (None, "")}


def write_route(request: Request, pk: int | None = None) -> HttpResponse:
    audit.require_operator(request.user)
    route = get_object_or_404(Route, pk=pk) if pk is not None else Route()
    initial = {**vars(route), **route.settings, **route.settings.get("prices", {}), **route.limits}
    form = RouteForm(request.POST if request.method == "POST" else None, initial=initial)
    form.fields["name"].disabled = pk is not None
    if form.is_valid():
        try:
            fleet.save_route(form.route(route.settings), by=request.user)
            return redirect("fleet")
        except ConfigError as error:
            form.add_error(next((part for part in error.key.split(".") if part in form.fields), None), str(error))
    return render(request, "fleet/route.html", {"form": form}, status=422 if form.is_bound else 200)
