"""The table [objective] of config.toml: the scorer, and what counts as better."""

import hashlib
from typing import Annotated, Literal

from pydantic import Field

from runs.scoring.parse import Parser, Unit
from runs.scoring.proof import Rules
from runs.scoring.scores import Direction
from runs.scoring.settings import ProofSettings
from runs.toml_schema import AnyCase, Duration, ShellText, Table


class QuickScorer(Table):
    """A cheap scorer, in the objective's direction. It may drop a candidate, and never keeps one."""

    command: Annotated[ShellText, Field(min_length=1)]
    parse: Parser = Field(default_factory=Parser)
    timeout: Duration | None = None  # the objective's, unless given


class Objective(ProofSettings):
    command: Annotated[ShellText, Field(min_length=1)]
    direction: Annotated[Direction, AnyCase]
    parse: Parser = Field(default_factory=Parser)
    unit: Unit = ""
    timeout: Duration = 60
    fail_mode: Annotated[Literal["invalid", "worst", "abort"], AnyCase] = "invalid"
    baseline: bool = True
    accept: Annotated[Literal["better", "proven"], AnyCase] = "proven"
    quick: QuickScorer | None = None
    target: Annotated[float, Field(strict=True)] | None = None

    @property
    def is_proven(self) -> bool:
        return self.accept == "proven"

    def rules(self, best: float, agent_seconds: float = 0) -> Rules:
        return self.rules_against(best, self.direction, agent_seconds)

    @property
    def fingerprint(self) -> str:
        """Scores compare only while this stays the same."""
        what = [self.command, self.direction, self.parse.kind, self.parse.pattern, self.parse.path]
        optional = [self.parse.name, self.parse.file, self.unit]
        if any(optional):  # without them, it must equal the fingerprints that earlier releases stored
            what += optional
        return hashlib.sha256("\0".join(what).encode()).hexdigest()
