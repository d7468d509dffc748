"""An experiment's [boundaries] as path rules, and what to tell people of them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from runs.attempt.path_rules import PathRule, PathRules, protected_files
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
    """In a folder of autorize's only `deny_paths` is enforced, as that tool does."""

    def __init__(self, folder: Folder, config: Config, tracked: Collection[str]) -> None:
        self.allow_paths = config.boundaries.allow_paths
        self.deny_paths = [*config.boundaries.deny_paths, f"{folder.relative}/"]
        commands = (config.objective.command, config.gate.command, config.holdout.command)
        self.protected = protected_files(commands, tracked, self.allow_paths) if folder.is_native else []
        self._rules = PathRules(self.allow_paths if folder.is_native else (), self.deny_paths, self.protected)
        self._tracked = tracked
        self._has_gate = bool(config.gate.command)

    @property
    def notice(self) -> str | None:
        """What a run says of its protected files as it starts."""
        if not self.protected:
            return None
        return (
            f"The agent may not change {join_truncated(self.protected, 50)}, "
            "which the scorer's or the gate's command names. To let it, add the file to boundaries.allow_paths."
        )

    def doubts(self) -> Iterator[str]:
        """Where the boundaries probably don't do what was meant."""
        for key, patterns in (("deny_paths", self.deny_paths[:-1]), ("allow_paths", self.allow_paths)):
            for pattern in patterns:
                if not any(map(Globs([pattern]).match, self._tracked)):
                    yield f"boundaries.{key}: {pattern!r} matches no tracked file. Is it spelt right?"
        tests = [path for path in self._tracked if self._has_gate and _TEST.search(path)]
        if open_tests := sorted(path for path in tests if not self.check([path])):
            listed = join_truncated(open_tests, 3)
            yield f"The agent may change or delete {listed}, and so weaken the gate. Add them to deny_paths."

    def check(self, paths: list[str]) -> Denial | None:
        """Why a change to these paths is denied, if it is."""
        violations = self._rules.violations(paths)
        if not violations:
            return None
        gravest = violations[0]
        return Denial(f"touched {gravest.describe('allow_paths')}", edits_scorer=gravest.rule is PathRule.PROTECTED)
