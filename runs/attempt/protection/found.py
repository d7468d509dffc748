"""What the checks were found to be made of, and whether a change touches it."""

import json
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from runs.attempt.protection.parts import PARTS, altered_part
from runs.git.candidate import Candidate
from runs.git.changes import changes_between
from runs.git.command import Git, GitError
from runs.globs import Globs


@dataclass(frozen=True)
class CheckFiles:
    files: list[str] = field(default_factory=list)  # tracked
    shadows: list[str] = field(default_factory=list)  # absent, but would be used in place of a check's file
    entries: dict[str, list[list[str]]] = field(default_factory=dict)  # of manifests: the keys that lead to each
    absent_entries: dict[str, list[list[str]]] = field(default_factory=dict)  # as `entries`, but would run if added
    doubts: list[str] = field(default_factory=list)  # where a check couldn't be followed, as sentences
    parts: list[str] = field(default_factory=list)  # of PARTS, by name
    exempt: list[str] = field(default_factory=list)  # patterns for the files whose parts are open

    @property
    def paths(self) -> list[str]:
        """Those that may not be changed or made."""
        return [*self.files, *self.shadows]

    @property
    def names(self) -> list[str]:
        """The files and the manifests' entries that exist, for people and for prompts."""
        return [*self.files, *(_name(path, entries) for path, entries in self.entries.items())]

    def changed_entries(self, git: Git, change: Candidate) -> dict[str, str]:
        """The files in which a change alters a protected entry or part, each with the name of what it alters."""
        changed = self._changed_parts(git, change)
        for path in sorted({*self.entries, *self.absent_entries}.intersection(change.paths)):
            protected = [*self.entries.get(path, []), *self.absent_entries.get(path, [])]
            before, after = (_read(git, tree, path) for tree in (change.parent, change.tree))
            if altered := [keys for keys in protected if entry(before, keys) != entry(after, keys)]:
                changed[path] = _name(path, altered)
        return changed

    def _changed_parts(self, git: Git, change: Candidate) -> dict[str, str]:
        paths = {path for path in change.paths if any(PARTS[name].is_in(path) for name in self.parts)}
        if not paths:
            return {}
        is_exempt = Globs(self.exempt).match
        changed = {}
        for each in changes_between(git, change.parent, change.tree):
            part = altered_part(git, each, self.parts) if each.path in paths else None
            if part and (part.is_among_the_code or not is_exempt(each.path)):
                changed[each.path] = f"{each.path} ({part.words})"
        return changed


def parse_manifest(path: str, text: str) -> Any:
    """A JSON or TOML file's contents. None if it can't be read."""
    try:
        return tomllib.loads(text) if path.endswith(".toml") else json.loads(text.removeprefix("\ufeff"))
    except (ValueError, RecursionError):
        return None


def entry(manifest: Any, keys: Iterable[str]) -> Any:
    """What these keys lead to. None if there is no such entry."""
    for key in keys:
        manifest = manifest.get(key) if isinstance(manifest, dict) else None
    return manifest


def _read(git: Git, tree: str, path: str) -> Any:
    try:
        return parse_manifest(path, git("cat-file", "blob", f"{tree}:{path}"))
    except GitError:  # it is deleted
        return None


def _name(path: str, entries: list[list[str]]) -> str:
    return f"{path} ({', '.join('.'.join(keys) for keys in entries)})"
