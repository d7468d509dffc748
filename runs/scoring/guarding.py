"""Whether another metric has stayed near enough to the baseline's. No clock, file or process."""

from collections.abc import Callable

from runs.files.documents import Document
from runs.scoring.estimates import middle, trimmed_mean
from runs.scoring.noise import Sampler
from runs.scoring.proof import FEWEST_PAIRS, MAX_SAMPLES, Pairs
from runs.scoring.scores import Direction, format_score

_ROUNDING = 1e-9  # a value right at the limit holds, however floats round


class GuardReading(Document):
    """What a guard measured."""

    name: str
    holds: bool
    tolerance: str  # as it was written
    baseline: float | None = None
    value: float | None = None
    unit: str = ""
    problem: str = ""  # why there is no value

    @property
    def words(self) -> str:
        if self.problem:
            return f"the guard {self.name} gave no value: {self.problem}"
        value, baseline = (format_score(each, self.unit) for each in (self.value, self.baseline))
        side = f"{'within' if self.holds else 'beyond'} its tolerance of {self.tolerance}"
        return f"the guard {self.name} is {value} against the baseline's {baseline}, {side}"


def stays_within(
    new: Sampler,
    baseline: Sampler,
    direction: Direction,
    tolerance: Callable[[float], float],
    hurried: Callable[[], bool] = lambda: False,
) -> tuple[bool, Pairs]:
    """Whether `new` is worse by no more than the tolerance for the baseline's value, and the runs that say so."""
    pairs = Pairs(direction)
    pairs.add(new, baseline)
    while True:
        pairs.add(new, baseline)
        gain = trimmed_mean(pairs.gains)
        limit = -tolerance(middle(pairs.old)) * (1 + _ROUNDING)
        is_settled = len(pairs) >= FEWEST_PAIRS and (hurried() or not gain.low <= limit <= gain.high)
        if is_settled or not any(pairs.gaps) or len(pairs) >= MAX_SAMPLES:
            return gain.value >= limit, pairs
