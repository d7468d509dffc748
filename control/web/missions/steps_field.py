"""The field of the card's form in which its steps are written, as TOML."""

from typing import Any

import tomli_w
from django import forms

from runs.card.settings.card_steps import CardStep
from runs.errors import ConfigError
from runs.toml_schema import parse_toml

_EXAMPLE = '[[steps]]\nkey = "parser"\nbrief = "Read the file."\npaths = ["src/parser"]'


class CardStepsField(forms.CharField):
    def __init__(self) -> None:
        super().__init__(
            help_text="Done in order, each as its own commit. [[steps.steps]] go inside the step above them.",
            widget=forms.Textarea({"class": "code", "rows": 8, "placeholder": _EXAMPLE, "spellcheck": "false"}),
            required=False,
        )

    def clean(self, value: Any) -> Any:
        """The steps' tables. The card's own rules check them."""
        try:
            tables = parse_toml(super().clean(value), "Steps")
        except ConfigError as error:
            raise forms.ValidationError(error.cause) from None
        if others := sorted(tables.keys() - {"steps"}):
            raise forms.ValidationError(f"{others[0]!r} is no part of a step. Begin each step with the line [[steps]].")
        return tables.get("steps", [])


def as_toml(steps: list[CardStep], table: str = "steps") -> str:
    """The steps as a person would write them, each under a heading of its own."""
    parts = []
    for step in steps:
        own = step.model_dump(exclude_defaults=True, exclude={"steps"})
        parts.append(f"[[{table}]]\n{tomli_w.dumps(own, multiline_strings=True)}")
        parts.append(as_toml(step.steps, f"{table}.steps"))
    return "\n".join(filter(None, parts))
