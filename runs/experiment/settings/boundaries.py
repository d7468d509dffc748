"""An experiment's [boundaries] as path rules, and what to tell people of them."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from runs.attempt.path_rules import PathRule, PathRules, Violation
from runs.attempt.protection.follow import find_check_files
from runs.attempt.protection.found import CheckFiles
from runs.attempt.protection.trail import KnownFiles, RepositoryFiles
from runs.attempt.which_tests import tests_among
from runs.experiment.records.folder import Folder
from runs.experiment.settings.config import Config
from runs.files.text import join_truncated
from runs.git.candidate import Candidate
from runs.git.command import Git
from runs.globs import Globs


@dataclass(frozen=True)
class Denial:
    reason: str
    edits_scorer: bool = False


class Boundaries:
    """In a folder of autorize's the checks' files are not protected, nor is `allow_paths` enforced, as in that tool."""

    def __init__(
        self,
        folder: Folder,
        config: Config,
        tracked: Collection[str],
        files: RepositoryFiles | None = None,
        check_files: CheckFiles | None = None,
    ) -> None:
        """The checks are followed through `files`, unless `check_files` has what was found there already."""
        self.allow_paths = config.boundaries.allow_paths
        self.deny_paths = [*config.boundaries.deny_paths, *config.protect, f"{folder.relative}/"]
        self.check_files = check_files or _check_files(folder, config, files or KnownFiles(tracked))
        self.protected = self.check_files.files
        self._rules = PathRules(self.allow_paths if folder.is_native else (), self.deny_paths, self.check_files.paths)
        self._patterns = {
            "boundaries.deny_paths": config.boundaries.deny_paths,
            "boundaries.allow_paths": self.allow_paths,
            "protect": config.protect,
        }
        self._tracked = tracked
        self._has_gate = bool(config.gate.command)
        self._test_paths = config.test_paths

    @property
    def notice(self) -> str | None:
        """What a run says of its protected files as it starts."""
        if not self.check_files.names:
            return None
        return (
            f"The agent may not change {join_truncated(self.check_files.names, 50)}, "
            "which the scorer's or the gate's command names. To let it, add the file to boundaries.allow_paths."
        )

    def doubts(self) -> Iterator[str]:
        """Where the boundaries probably don't do what was meant."""
        yield from self.check_files.doubts
        for key, patterns in self._patterns.items():
            for pattern in patterns:
                if not any(map(Globs([pattern]).match, self._tracked)):
                    yield f"{key}: {pattern!r} matches no tracked file. Is it spelt right?"
        tests = tests_among(self._tracked, self._test_paths) if self._has_gate else []
        if open_tests := sorted(path for path in tests if not self.check([path])):
            listed = join_truncated(open_tests, 3)
            yield f"The agent may change or delete {listed}, and so weaken the gate. Add them to deny_paths."

    def check(self, paths: list[str]) -> Denial | None:
        """Why a change to these paths is denied, if it is."""
        violations = self._rules.violations(paths)
        return _denial(violations[0]) if violations else None

    def check_change(self, git: Git, change: Candidate) -> Denial | None:
        """As `check`, and also for the scripts that the checks use in a manifest that may otherwise change."""
        if denial := self.check(change.touched):
            return denial
        entries = self.check_files.changed_entries(git, change)
        return _denial(Violation(PathRule.PROTECTED, sorted(entries.values()))) if entries else None


def _denial(violation: Violation) -> Denial:
    return Denial(f"touched {violation.describe('allow_paths')}", edits_scorer=violation.rule is PathRule.PROTECTED)


def _check_files(folder: Folder, config: Config, files: RepositoryFiles) -> CheckFiles:
    if not folder.is_native:
        return CheckFiles()
    return find_check_files(
        files,
        config.checkout,
        checks={
            "the scorer": config.objective.command,
            "the gate": config.gate.command,
            "the holdout": config.holdout.command,
            "the quick scorer": config.objective.quick.command if config.objective.quick else "",
            **{f"the guard {guard.name}": guard.command for guard in config.guards},
        },
        around={"setup": config.setup.command, "teardown": config.teardown.command},
        exempt=config.boundaries.allow_paths,
        closed=config.boundaries.deny_paths,
        workdir_var=config.workspace_config(folder).workdir_var,
    )
