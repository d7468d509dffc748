"""Which paths an agent may change. Decisions only: no clock, file or process."""

import posixpath
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from runs.attempt.settings import PROJECT_FILE
from runs.files.text import join_truncated
from runs.globs import Globs

# A link in place of its folder would change the project file too.
_NEVER_CHANGED = (PROJECT_FILE, posixpath.dirname(PROJECT_FILE))


class PathRule(Enum):
    DENIED = auto()
    PROTECTED = auto()
    OUTSIDE = auto()


@dataclass(frozen=True)
class Violation:
    """The paths of a change that break one rule."""

    rule: PathRule
    paths: list[str]
    names: Mapping[str, str] = field(default_factory=dict)  # for a path of which only a part is protected

    def describe(self, allowed_by: str) -> str:
        """Such as "a.py, which is off limits". `allowed_by` names the setting that lists the allowed paths."""
        why = {
            PathRule.DENIED: "is off limits",
            PathRule.PROTECTED: "the scorer's or the gate's command names",
            PathRule.OUTSIDE: f"is outside {allowed_by}",
        }[self.rule]
        return f"{join_truncated([self.names.get(path, path) for path in self.paths])}, which {why}"


class PathRules:
    """`allowed` and `denied` are patterns, and an empty `allowed` allows any path. `protected` is exact paths.

    The project file is always denied.
    """

    def __init__(self, allowed: Sequence[str] = (), denied: Sequence[str] = (), protected: Iterable[str] = ()) -> None:
        self._allowed = Globs(allowed) if allowed else None
        self._denied = Globs(denied)
        self._protected = set(protected)

    def violations(self, paths: Iterable[str]) -> list[Violation]:
        """The rules that a change to these paths breaks, the gravest first. A path counts under one rule only."""
        broken: dict[PathRule, list[str]] = {rule: [] for rule in PathRule}
        for path in paths:
            if rule := self._broken_by(path):
                broken[rule].append(path)
        return [Violation(rule, paths) for rule, paths in broken.items() if paths]

    def _broken_by(self, path: str) -> PathRule | None:
        if path in _NEVER_CHANGED or self._denied.match(path):
            return PathRule.DENIED
        if path in self._protected:
            return PathRule.PROTECTED
        if self._allowed and not self._allowed.match(path):
            return PathRule.OUTSIDE
        return None
