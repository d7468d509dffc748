"""What several forms share: fields, and the settings that their values become."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django import forms

from runs.agents.programs import PROGRAMS
from runs.agents.settings import installed


class SectionedForm(forms.Form):
    SECTIONS: Mapping[str, Sequence[str]]

    def sections(self) -> dict[str, list[forms.BoundField]]:
        return {title: [self[name] for name in names] for title, names in self.SECTIONS.items()}

    def given(self, names: Iterable[str]) -> dict[str, Any]:
        """The values of those that were filled in."""
        return {name: self.cleaned_data[name] for name in names if self.cleaned_data[name] not in (None, "")}


class LinesField(forms.CharField):
    def clean(self, value: Any) -> Any:
        return [line.strip() for line in super().clean(value).splitlines() if line.strip()]


class SwitchField(forms.Field):
    """On, off, or None for whatever is inherited. It is a checkbox as long as there is nothing to inherit."""

    TICKED = "on"  # what the checkbox sends, and the list of choices never does

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, widget=forms.Select, **options)

    def to_python(self, value: Any) -> bool | None:
        if value in (None, ""):
            return None
        return str(value).lower() not in ("false", "off", "0")

    def prepare_value(self, value: Any) -> str | bool:
        if isinstance(self.widget, forms.CheckboxInput):
            return bool(self.to_python(value))
        return {None: "", True: "true", False: "false"}[self.to_python(value)]

    def offer_inherited(self, inherited: bool | None) -> None:
        """Choose the widget to show."""
        if inherited is None:
            self.widget = forms.CheckboxInput()
        else:
            as_it_is = "Inherited: yes" if inherited else "Inherited: no"
            self.widget = forms.Select(choices=[("", as_it_is), ("true", "Yes"), ("false", "No")])


def code(label: str, help_text: str = "", example: str = "", **options: Any) -> forms.CharField:
    widget = forms.TextInput({"class": "code", "placeholder": example, "spellcheck": "false"})
    return forms.CharField(label=label, help_text=help_text, widget=widget, **options)


def lines(label: str, help_text: str, example: str) -> forms.CharField:
    widget = forms.Textarea({"class": "code", "rows": 2, "placeholder": example})
    return LinesField(label=label, help_text=help_text, widget=widget, required=False)


def agent_choices() -> list[tuple[str, str]]:
    found = [(name, PROGRAMS[name].title + ("" if path else " (not installed)")) for name, path in installed().items()]
    return [("", "A command of my own"), *found]


def command_keys(command: str) -> dict[str, str]:
    """Of an agent. A command that doesn't name the prompt's file gets the prompt on stdin."""
    if not command:
        return {}
    return {"command": command} if "{prompt_file}" in command else {"command": command, "stdin": "prompt"}
