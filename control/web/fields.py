"""Form fields that several forms share."""

from typing import Any

from django import forms

from runs.agents.programs import PROGRAMS
from runs.agents.settings import installed


def code(label: str, help_text: str = "", example: str = "", **options: Any) -> forms.CharField:
    widget = forms.TextInput({"class": "code", "placeholder": example, "spellcheck": "false"})
    return forms.CharField(label=label, help_text=help_text, widget=widget, **options)


def lines(label: str, help_text: str, example: str) -> forms.CharField:
    widget = forms.Textarea({"class": "code", "rows": 2, "placeholder": example})
    return forms.CharField(label=label, help_text=help_text, widget=widget, required=False)


def agent_choices() -> list[tuple[str, str]]:
    found = [(name, PROGRAMS[name].title + ("" if path else " (not installed)")) for name, path in installed().items()]
    return [("", "A command of my own"), *found]
