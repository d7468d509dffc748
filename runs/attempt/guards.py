"""[[guards]]: other metrics, which a change may not make worse than they were at the baseline."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, Field

from runs.attempt.evaluator import CommitToCheck, Evaluator, RejectedError, Scorer
from runs.attempt.sampling import hurry, sampler_of
from runs.attempt.scripts import Script
from runs.scoring.guarding import GuardReading, paired_values, stays_within
from runs.scoring.parse import Parser
from runs.scoring.proof import lead
from runs.scoring.scores import Direction
from runs.scoring.settings import Tolerance, amount_of
from runs.toml_schema import AnyCase, Duration, ShellText, Table, Text


def _one_line(name: str) -> str:
    if not name.strip() or len(name) > 60 or not name.isprintable():
        raise ValueError(f'{name[:70]!r} is not a name. Write up to 60 characters on one line, such as "memory"')
    return name.strip()


class Guard(Table):
    name: Annotated[Text, AfterValidator(_one_line)]
    direction: Annotated[Direction, AnyCase]
    tolerance: Tolerance = "0"
    parse: Parser = Field(default_factory=Parser)
    command: ShellText = ""  # the scorer's, unless given
    timeout: Duration | None = None  # likewise

    def scorer(self, number: int, default: Script) -> Scorer:
        """`number` is its place among the guards, from 1, and `default` is the scorer's own script."""
        script = Script(self.command or default.command, self.timeout or default.timeout)
        return Scorer(script, self.parse, log=f"guard-{number}")


def _named_apart(guards: list[Guard]) -> list[Guard]:
    names = [guard.name for guard in guards]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise ValueError(f"two guards are named {twice!r}. Give each its own name")
    return guards


Guards = Annotated[list[Guard], AfterValidator(_named_apart)]


def check_guards(
    evaluator: Evaluator, guards: Sequence[Guard], default: Script, candidate: CommitToCheck, baseline: CommitToCheck
) -> list[GuardReading]:
    """Measure each guard on both commits in turn, within a batch.

    Raises RejectedError if the baseline gives no value.
    """
    return [
        _check(evaluator, guard, guard.scorer(number, default), candidate, baseline)
        for number, guard in enumerate(guards, 1)
    ]


def broken_words(readings: Sequence[GuardReading]) -> str:
    """Empty if all hold."""
    return "; ".join(reading.words for reading in readings if not reading.holds)


def _check(
    evaluator: Evaluator, guard: Guard, scorer: Scorer, candidate: CommitToCheck, baseline: CommitToCheck
) -> GuardReading:
    new, old = (sampler_of(evaluator, entry, scorer) for entry in (candidate, baseline))
    try:
        holds, pairs = stays_within(new, old, guard.direction, partial(amount_of, guard.tolerance), hurry())
    except RejectedError as error:
        if error.commit == baseline.commit:
            reason = f"the guard {guard.name} gives no value for the baseline: {error.reason}"
            raise RejectedError(error.commit, error.by, reason) from None
        return GuardReading(name=guard.name, holds=False, tolerance=guard.tolerance, problem=error.reason)
    value, baseline_value = paired_values(pairs)
    is_beyond = lead(baseline_value, value, guard.direction) > amount_of(guard.tolerance, baseline_value)
    return GuardReading(
        name=guard.name,
        holds=holds,
        is_noise=holds and any(pairs.gaps) and is_beyond,
        tolerance=guard.tolerance,
        baseline=baseline_value,
        value=value,
        unit=scorer.scale.label,
    )
