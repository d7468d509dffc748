"""Laying a run's own keys over the project's. Decisions only: no clock, file or process."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from runs.errors import ConfigError

_PROGRAM_KEYS = ("command", "preset", "tier", "tiers")
_KEYS_OF_ONE_PROGRAM = (*_PROGRAM_KEYS, "model", "format", "stdin", "args")


@dataclass(frozen=True)
class Inheritance:
    """The keys that a run takes from the project, named as the run names them."""

    keys: dict[str, Any] = field(default_factory=dict)
    source: object = ""  # the file that they come from
    written_as: Mapping[str, str] = field(default_factory=dict)  # the name that a table has there, if it differs

    def under(self, own: dict[str, Any]) -> dict[str, Any]:
        """These keys with the run's own laid over them. Tables merge key by key, and anything else is replaced."""
        inherited = dict(self.keys)
        if "target" in own:
            inherited.pop("base", None)  # which would outrank the run's own word on where to start
        return _merge(inherited, own, ())

    @contextmanager
    def blamed_unless_in(self, own: dict[str, Any]) -> Iterator[None]:
        """Make an error about a key that the run inherits name the file where that key is written."""
        try:
            yield
        except ConfigError as error:
            place = error.place or error.key
            if not _has(self.keys, place) or _has(own, place):
                raise
            table, dot, rest = place.partition(".")
            place = self.written_as.get(table, table) + dot + rest
            raise ConfigError(error.cause, source=self.source, place=place) from None


def _merge(inherited: dict[str, Any], own: dict[str, Any], within: tuple[str, ...]) -> dict[str, Any]:
    is_agent = within == ("agent",) or (len(within) == 2 and within[0] == "roles")
    if is_agent and _changes_program(inherited, own):
        inherited = {key: value for key, value in inherited.items() if key not in _KEYS_OF_ONE_PROGRAM}
    merged = inherited | own
    for key, value in own.items():
        if isinstance(value, dict) and isinstance(inherited.get(key), dict):
            merged[key] = _merge(inherited[key], value, (*within, key))
    return merged


def _changes_program(inherited: dict[str, Any], own: dict[str, Any]) -> bool:
    """Whether the run names another kind of agent, to which the inherited model and format would mean nothing."""
    if own.get("preset") and str(own["preset"]).lower() != str(inherited.get("preset")).lower():
        return True
    return any(own.get(key) and not inherited.get(key) for key in _PROGRAM_KEYS)


def _has(table: object, dotted: str) -> bool:
    """Whether the table sets this key. A name within it, such as a role's, may hold a dot."""
    if not isinstance(table, dict):
        return False
    return dotted in table or any(
        _has(value, dotted.removeprefix(f"{key}.")) for key, value in table.items() if dotted.startswith(f"{key}.")
    )
