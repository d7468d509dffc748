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
    is_noise: bool = False  # it is beyond the tolerance, and holds since noise can explain that
    problem: str = ""  # why there is no value

    @property
    def words(self) -> str:
        if self.problem:
            return f"the guard {self.name} gave no value: {self.problem}"
        value, baseline = (format_score(each, self.unit) for each in (self.value, self.baseline))
        side = f"{'within' if self.holds else 'beyond'} its tolerance of {self.tolerance}"
        if self.is_noise:
            side = "which noise can explain"
        return f"the guard {self.name} is {value} against the baseline's {baseline}, {side}"


def stays_within(
    new: Sampler,
    baseline: Sampler,
    direction: Direction,
    tolerance: Callable[[float], float],
    hurried: Callable[[], bool] = lambda: False,
) -> tuple[bool, Pairs]:
    """Whether `new` is worse by no more than the tolerance for the baseline's value, and the runs that say so.

    It also holds if it can't be told from the baseline, or a tolerance of 0 would refuse every other change.
    """
    pairs = Pairs(direction)
    pairs.add(new, baseline)
    while True:
        pairs.add(new, baseline)
        gain = trimmed_mean(pairs.gains)
        limit = -tolerance(middle(pairs.old)) * (1 + _ROUNDING)
        is_broken = gain.value < limit and gain.is_clearly_below(0)
        is_clear = gain.low > limit or (is_broken and gain.high < limit)
        is_settled = len(pairs) >= FEWEST_PAIRS and (is_clear or hurried())
        if is_settled or not any(pairs.gaps) or len(pairs) >= MAX_SAMPLES:
            return not is_broken, pairs


def paired_values(pairs: Pairs) -> tuple[float, float]:
    """The two sides' values, as far apart as the verdict took them to be."""
    old = middle(pairs.old)
    if not any(pairs.gaps):
        return pairs.new[0], old
    gain = trimmed_mean(pairs.gains).value
    return old - gain if pairs.direction == "min" else old + gain, old
