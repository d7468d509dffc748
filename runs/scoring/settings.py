"""The keys that say how a gain is proven. An experiment's objective and a card's both take them."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Annotated

from pydantic import BeforeValidator, Field

from runs.scoring.proof import MAX_SAMPLES, Rules
from runs.scoring.scores import Direction
from runs.toml_schema import Duration, Table

_LEAST_MEASURE_TIME = 120.0
_TIMES_THE_AGENT = 2
_SET_SAMPLES = 400  # sets are few, and one that runs out of pairs loses all its changes


def _amount(what: str, value: object) -> str:
    text = str(value).strip()
    with suppress(ValueError):
        if 0 <= float(text.removesuffix("%")) < math.inf:
            return text
    raise ValueError(
        f'{value!r} is not {what}. Write a number in the score\'s unit, such as 0.5, or a share, such as "2%"'
    )


# Each is a number, or a share such as "2%".
MinGain = Annotated[str, BeforeValidator(lambda value: _amount("a gain", value))]
Tolerance = Annotated[str, BeforeValidator(lambda value: _amount("a tolerance", value))]


def amount_of(amount: str, whole: float) -> float:
    """A `MinGain` or a `Tolerance` as a number, where a share is one of `whole`."""
    number = float(amount.removesuffix("%"))
    return number / 100 * abs(whole) if amount.endswith("%") else number


class ProofSettings(Table):
    min_gain: MinGain = "0"
    max_samples: Annotated[int, Field(ge=2, le=1000, strict=True)] = 160
    measure_time: Duration | None = None

    def rules_against(self, best: float, direction: Direction, agent_seconds: float = 0) -> Rules:
        """The rules for beating the score `best`. `agent_seconds` is what an agent takes to make a candidate."""
        rules = Rules(direction, amount_of(self.min_gain, best), self.max_samples)
        if "max_samples" not in self.model_fields_set:
            rules = replace(rules, set_samples=_SET_SAMPLES)
        if self.measure_time is not None:
            return replace(rules, seconds=self.measure_time)
        seconds = max(_LEAST_MEASURE_TIME, _TIMES_THE_AGENT * agent_seconds)
        return replace(rules, seconds=seconds, always_fit=MAX_SAMPLES)
