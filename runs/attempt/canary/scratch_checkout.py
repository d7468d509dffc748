"""A checkout in which the canary runs setup and the checks, and sees how each ends."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

from runs.attempt.canary import reading
from runs.attempt.canary.breakage import MARK
from runs.attempt.canary.report import ChecksToTry
from runs.attempt.scripts import Script
from runs.attempt.workspace import Workspace
from runs.files.remove import remove
from runs.files.text import excerpt
from runs.scoring.parse import NoScoreError

Wrap = Callable[[Script], Script]


@dataclass(frozen=True)
class Seen:
    """How one command ended."""

    failure: str = ""
    score: float | None = None
    cannot_run: bool = False
    met_breakage: bool = False  # its output shows that it used a broken file


@dataclass(frozen=True)
class Sighting:
    """How setup and each check ended, on one commit."""

    setup_failure: str
    checks: dict[str, Seen]  # by the name that a message calls each. Empty if setup failed
    seconds: float

    @property
    def failure(self) -> str:
        """The first."""
        return self.setup_failure or next((seen.failure for seen in self.checks.values() if seen.failure), "")


class ScratchCheckout:
    """Runs the checks in one workspace. It stays as they left it until the next `visit`, or `close`."""

    def __init__(self, workspace: Workspace, checks: ChecksToTry) -> None:
        self.workspace = workspace
        self._checks = checks
        self.is_open = False

    def visit(self, commit: str, log: str, wrap: Wrap = lambda script: script) -> Sighting:
        """Set the commit up and run every check, also after one has failed. `wrap` may alter their commands."""
        self.close()
        started = time.monotonic()
        logs = self._checks.logs / log
        logs.mkdir(parents=True, exist_ok=True)
        self.is_open = True
        self.workspace.open(commit, logs)
        failure = self.workspace.set_up() or ""
        names = [] if failure else [name for name in self._checks.commands if name != "setup"]
        return Sighting(failure, {name: self.run(name, wrap) for name in names}, time.monotonic() - started)

    def run(self, name: str, wrap: Wrap = lambda script: script) -> Seen:
        """Run one check again."""
        return self._gate(wrap) if name == "the gate" else self._score(wrap)

    def close(self) -> None:
        if self.is_open:
            self.is_open = False
            self.workspace.close()

    def empty(self) -> None:
        """Close it, and delete its files."""
        self.close()
        remove(self.workspace.checkout.path)

    def _gate(self, wrap: Wrap) -> Seen:
        assert self._checks.gate
        result = self.workspace.run("gate", wrap(self._checks.gate))
        if result.ok:
            return Seen()
        cannot_run = reading.cannot_run(result.code, excerpt(result.stderr, 4000, from_end=True))
        return Seen(result.failure_message("the gate"), cannot_run=cannot_run, met_breakage=self._shows_mark("gate"))

    def _score(self, wrap: Wrap) -> Seen:
        scorer = self._checks.scorer
        assert scorer
        try:
            return Seen(score=replace(scorer, script=wrap(scorer.script)).run(self.workspace))
        except NoScoreError as error:
            return Seen(str(error), met_breakage=self._shows_mark("score"))

    def _shows_mark(self, log: str) -> bool:
        return any(MARK in excerpt(path, 1_000_000) for path in self.workspace.logs.glob(f"{log}.std*"))
