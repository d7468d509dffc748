"""What it takes to send a program's requests for its model to another address."""

import tomllib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol
from urllib.parse import urlsplit

from runs.agents.loose_json import spans_in
from runs.agents.settings import AgentSettings
from runs.errors import PawlError

StandIn = Callable[[str], str]  # given the model's address, returns the one that the program is to use


class FixedAddressError(PawlError):
    """Pawl can't set the address of this agent's model. The message is the reason, and then the remedy."""


@dataclass(frozen=True)
class Diversion:
    env: Mapping[str, str] = field(default_factory=dict)
    args: Sequence[str] = ()  # after the preset's own
    patience: float | None = None  # seconds that it can safely wait for a reply to begin, if that can't be raised


class Addressing(Protocol):
    """How one program finds its model."""

    def check(self, agent: AgentSettings, env: Mapping[str, str]) -> None:
        """Raise FixedAddressError for what the agent's keys and these variables show. It reads no file."""

    def divert(self, agent: AgentSettings, env: Mapping[str, str], folder: Path, stand_in: StandIn) -> Diversion:
        """For an agent that has passed `check`, and is to run in `folder` on this machine."""


def web_address(value: object, name: str) -> str:
    """The value of the setting `name`, if it is an address. The error doesn't quote it, since it may hold a key."""
    with suppress(ValueError):
        parts = urlsplit(str(value).strip())
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts.geturl()
    raise FixedAddressError(f"{name} is not a web address. Write it whole, as in https://gateway.example.com/v1")


def is_on(value: object) -> bool:
    return str(value).strip().lower() in ("1", "true", "yes", "on")


def read_text(path: Path) -> str:
    """Empty for a file that isn't there."""
    with suppress(OSError):
        return path.read_text(encoding="utf-8-sig", errors="replace")
    return ""


def json_table(text: str) -> dict[str, Any]:
    """A program's settings, which may have comments. What is broken is left for the program to complain of."""
    return next((span.value for span in spans_in(text) if isinstance(span.value, dict)), {})


def toml_table(text: str) -> dict[str, Any]:
    with suppress(tomllib.TOMLDecodeError):
        return tomllib.loads(text)
    return {}


def setting(tables: Sequence[Any], *keys: str) -> Any:
    """The value under these nested keys, in the first of the tables that has one."""
    for found in tables:
        for key in keys:
            found = found.get(key) if isinstance(found, dict) else None
        if found is not None:
            return found
    return None
