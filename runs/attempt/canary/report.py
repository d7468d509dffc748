"""What the canary is asked, and what it found."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from runs.attempt.evaluator import Scorer
from runs.attempt.own_code import OwnImports
from runs.attempt.scripts import Script, WorkspaceConfig
from runs.files.documents import Document, load


@dataclass(frozen=True)
class ChecksToTry:
    """A run's checks, and the untouched commit to try them on."""

    commit: str
    config: WorkspaceConfig
    gate: Script | None
    scorer: Scorer | None
    may_change: Callable[[str], bool]  # whether an agent may change the path
    logs: Path

    @property
    def commands(self) -> dict[str, str]:
        """By the name that a message calls each."""
        scripts = {"setup": self.config.setup, "the gate": self.gate, "the scorer": self.scorer and self.scorer.script}
        return {name: script.command for name, script in scripts.items() if script}


class CanaryReport(Document):
    """canary.json."""

    refusal: str = ""  # why the checks' results would mean nothing, with the remedy
    setup_failure: str = ""  # on the untouched code, as are the next two
    gate_failure: str = ""
    gate_cannot_run: bool = False
    warnings: list[str] = []
    notes: list[str] = []
    imports: OwnImports = OwnImports()

    @property
    def findings(self) -> list[str]:
        """What people should know of these checks, a line each."""
        cause = self.refusal.partition("\n")[0]
        return [*self.warnings, f"The checks can't be relied on: {cause}"] if cause else self.warnings


def read_report(path: Path) -> CanaryReport:
    """An empty one, where no canary has run."""
    return load(path, CanaryReport) or CanaryReport()


class UnsoundChecksError(Exception):
    """The checks are known not to be about their checkout's code. The message has the cause and the remedy."""
