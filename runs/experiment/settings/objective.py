"""The table [objective] of config.toml: the scorer, and what counts as better."""

import hashlib
import math
from contextlib import suppress
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from runs.scoring.parse import Parser, Unit
from runs.scoring.proof import MAX_SAMPLES, Rules
from runs.scoring.scores import Direction
from runs.toml_schema import AnyCase, Duration, ShellText, Table


def _min_gain(value: object) -> str:
    text = str(value).strip()
    with suppress(ValueError):
        if 0 <= float(text.removesuffix("%")) < math.inf:
            return text
    raise ValueError(
        f'{value!r} is not a gain. Write a number in the score\'s unit, such as 0.5, or a share, such as "2%"'
    )


class Objective(Table):
    command: Annotated[ShellText, Field(min_length=1)]
    direction: Annotated[Direction, AnyCase]
    parse: Parser = Field(default_factory=Parser)
    unit: Unit = ""
    timeout: Duration = 60
    fail_mode: Annotated[Literal["invalid", "worst", "abort"], AnyCase] = "invalid"
    baseline: bool = True
    accept: Annotated[Literal["better", "proven"], AnyCase] = "proven"
    min_gain: Annotated[str, BeforeValidator(_min_gain)] = "0"
    max_samples: Annotated[int, Field(ge=2, le=1000, strict=True)] = MAX_SAMPLES
    target: Annotated[float, Field(strict=True)] | None = None

    @property
    def is_proven(self) -> bool:
        return self.accept == "proven"

    def rules(self, best: float) -> Rules:
        amount = float(self.min_gain.removesuffix("%"))
        min_gain = amount / 100 * abs(best) if self.min_gain.endswith("%") else amount
        return Rules(self.direction, min_gain, self.max_samples)

    @property
    def fingerprint(self) -> str:
        """Scores compare only while this stays the same."""
        what = [self.command, self.direction, self.parse.kind, self.parse.pattern, self.parse.path]
        optional = [self.parse.name, self.parse.file, self.unit]
        if any(optional):  # without them, it must equal the fingerprints that earlier releases stored
            what += optional
        return hashlib.sha256("\0".join(what).encode()).hexdigest()
