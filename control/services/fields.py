"""Checks on short texts, with errors that name the field."""

from runs.errors import ConfigError
from runs.files.text import printable


def label(text: str, field: str, *, required: bool = False) -> str:
    text = " ".join(text.split())
    if printable(text) != text or len(text) > 100 or (required and not text):
        raise ConfigError(f"Give a {field} of up to 100 printable characters.", field)
    return text
