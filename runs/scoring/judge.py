"""Gating and scoring a commit in a checkout that no agent has touched, so that the evidence belongs to its tree."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from runs.errors import InterruptError
from runs.process.shell import Result
from runs.scoring.parse import NoScoreError, Parser
from runs.workspace import Script, Workspace


@dataclass(frozen=True)
class Rejection:
    by: Literal["setup", "gate", "scorer"]
    reason: str


@dataclass(frozen=True)
class Judge:
    workspace: Workspace
    gate: Script | None
    scorer: Script
    parser: Parser

    def measure(self, commit: str, logs: Path) -> float | Rejection:
        self.workspace.open(commit, logs)
        try:
            verdict = self._judge()
        except InterruptError:
            self.workspace.close()
            raise
        self.workspace.close()
        return verdict

    def _judge(self) -> float | Rejection:
        if complaint := self.workspace.set_up():
            return Rejection("setup", complaint)
        if self.gate and not (gate := self.workspace.run("gate", self.gate)).ok:
            return Rejection("gate", gate.complaint("the gate"))
        return read_score(self.workspace.run("score", self.scorer), self.parser)


def read_score(result: Result, parser: Parser) -> float | Rejection:
    if not result.ok:
        return Rejection("scorer", result.complaint("the scorer"))
    try:
        return parser.score(result.stdout.read_text(encoding="utf-8-sig", errors="replace"))
    except NoScoreError as error:
        return Rejection("scorer", result.complaint(f"no score: {error}. The scorer"))
