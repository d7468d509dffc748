"""Which paths an agent may change."""

import posixpath
import re
import shlex
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass

from runs.experiment.records.folder import Folder
from runs.experiment.settings.config import Config
from runs.files.text import join_truncated
from runs.globs import Globs

_TEST = re.compile(r"(^|/)(tests?/|test_|conftest\.py)|[._](test|spec)\.")


@dataclass(frozen=True)
class Denial:
    reason: str
    edits_scorer: bool = False


class Boundaries:
    def __init__(self, folder: Folder, config: Config, tracked: Collection[str]) -> None:
        self.allow_paths = config.boundaries.allow_paths
        self.deny_paths = [*config.boundaries.deny_paths, f"{folder.relative}/"]
        self._allowed, self._denied = Globs(self.allow_paths), Globs(self.deny_paths)
        self._enforces_allowed = folder.is_native and bool(self.allow_paths)
        commands = (config.objective.command, config.gate.command, config.holdout.command)
        named = {word for command in commands for word in _words(command)}
        self._tracked, self._has_gate = tracked, bool(config.gate.command)
        self.protected = sorted(
            path for path in named if folder.is_native and path in tracked and not self._allowed.match(path)
        )

    @property
    def notice(self) -> str | None:
        if not self.protected:
            return None
        return (
            f"The agent may not change {join_truncated(self.protected, 50)}, which the scorer's or the gate's command names. "
            "To let it, add the file to boundaries.allow_paths."
        )

    def doubts(self) -> Iterator[str]:
        """Where the boundaries probably don't do what was meant."""
        for key, patterns in (("deny_paths", self.deny_paths[:-1]), ("allow_paths", self.allow_paths)):
            for pattern in patterns:
                if not any(map(Globs([pattern]).match, self._tracked)):
                    yield f"boundaries.{key}: {pattern!r} matches no tracked file. Is it spelt right?"
        tests = sorted(
            path for path in self._tracked if self._has_gate and _TEST.search(path) and not self.check([path])
        )
        if tests:
            yield f"The agent may change or delete {join_truncated(tests, 3)}, and so weaken the gate. Add them to deny_paths."

    def check(self, paths: list[str]) -> Denial | None:
        if touched := [path for path in paths if self._denied.match(path)]:
            return Denial(f"touched {join_truncated(touched)}, which is off limits")
        if touched := [path for path in paths if path in self.protected]:
            return Denial(
                f"touched {join_truncated(touched)}, which the scorer's or the gate's command names", edits_scorer=True
            )
        if self._enforces_allowed and (touched := [path for path in paths if not self._allowed.match(path)]):
            return Denial(f"touched {join_truncated(touched)}, which is outside allow_paths")
        return None


def _words(command: str) -> Iterator[str]:
    for line in (command, *command.splitlines()):  # an apostrophe in a comment must not hide the lines after it
        lexer = shlex.shlex(line, posix=True, punctuation_chars="();<>|&`")
        lexer.whitespace_split = True
        with suppress(ValueError):
            for word in lexer:
                yield posixpath.normpath(word)
