"""What a detector is handed, and what it gives back."""

import json
import posixpath
import shlex
import tomllib
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from typing import Any

from runs.errors import PawlError


@dataclass(frozen=True)
class SourceFolder:
    """One folder of a repository, with all below it. Paths are from that folder."""

    paths: Collection[str]
    read: Callable[[str], str | None]
    name: str = ""  # from the repository's root

    def within(self, folder: str) -> "SourceFolder":
        prefix = f"{folder}/"
        paths = {path.removeprefix(prefix) for path in self.paths if path.startswith(prefix)}
        return SourceFolder(paths, lambda path: self.read(prefix + path), posixpath.join(self.name, folder))

    def present(self, *names: str) -> list[str]:
        """Those of the files that are there."""
        return [name for name in names if name in self.paths]

    def text(self, path: str) -> str:
        """Empty for a file that isn't there."""
        return (self.read(path) or "") if path in self.paths else ""

    def table(self, path: str) -> dict[str, Any]:
        """A TOML or JSON manifest. Empty for one that isn't there."""
        text = self.text(path)
        try:
            return table_at(json.loads(text) if text and path.endswith(".json") else tomllib.loads(text))
        except ValueError as error:
            raise PawlError(f"{posixpath.join(self.name, path)} can't be read: {error}.") from None


@dataclass(frozen=True)
class Stack:
    """How one ecosystem's project in one folder is set up and tested. Commands and paths are from that folder."""

    tool: str
    gate: str = ""
    setup: str = ""
    key_paths: list[str] = field(default_factory=list)  # the files that decide what setup makes
    made_paths: list[str] = field(default_factory=list)  # all that setup makes. Empty if it must run every time
    is_workspace: bool = False  # it takes in the projects of its ecosystem in the folders below


def table_at(table: object, *keys: str) -> dict[str, Any]:
    """The table under these keys of a manifest. Empty if there is none."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table if isinstance(table, dict) else {}


def command(*words: str) -> str:
    """A shell command of these words, which may come from the repository."""
    return shlex.join(words)


def in_turn(*commands: str) -> str:
    """A shell command that runs each of these until one fails."""
    return " && ".join(filter(None, commands))
