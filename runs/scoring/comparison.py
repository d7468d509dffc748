"""Two commits measured side by side, with nothing carried over from the runs that chose between them."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from runs.scoring.estimates import Interval, clip, trimmed_mean
from runs.scoring.noise import Sampler
from runs.scoring.proof import FEWEST_PAIRS, Pairs
from runs.scoring.scores import Direction

_RECEIPT_PAIRS = 24
_HOLDOUT_PAIRS = 10
_QUICK_PAIRS = 8


@dataclass(frozen=True)
class Comparison:
    new: list[float]
    old: list[float]
    gain: Interval
    share: Interval | None  # of the old score, where that is clearly not zero

    @classmethod
    def of(cls, pairs: Pairs) -> "Comparison":
        gain = trimmed_mean(pairs.gains)
        return cls(pairs.new, pairs.old, gain, _share(pairs, gain))


def compare(
    new: Sampler,
    old: Sampler,
    direction: Direction,
    *,
    exact: bool,
    fewest: int = FEWEST_PAIRS,
    hurried: Callable[[], bool] = lambda: False,
) -> Comparison:
    """The number of pairs doesn't depend on who is ahead, which is what keeps the interval honest."""
    pairs = Pairs(direction)
    while len(pairs) < fewest or (len(pairs) < _RECEIPT_PAIRS and not hurried()):
        pairs.add(new, old)
        if exact and len(pairs) >= FEWEST_PAIRS and not any(pairs.gaps):
            break
    return Comparison.of(pairs)


def pairs_to_see(gain: float, deviation: float, max_samples: int) -> int:
    """How many pairs it takes for the interval of a true gain to all but surely clear zero."""
    ratio = clip(deviation / gain, 100) if gain else 0
    return FEWEST_PAIRS + min(math.ceil(50 * ratio**2), 2 * max_samples)


def is_no_worse(new: Sampler, old: Sampler, direction: Direction) -> bool:
    """False if `new` is worse by more than the noise."""
    pairs = Pairs(direction)
    while len(pairs) < _HOLDOUT_PAIRS:
        pairs.add(new, old)
        if len(pairs) >= 2 and (not any(pairs.gaps) or trimmed_mean(pairs.gains).low > 0):
            break
    return trimmed_mean(pairs.gains).high >= 0


def clear_loss(new: Sampler, old: Sampler, direction: Direction) -> Pairs | None:
    """The runs that show `new` to be worse, if a few do. It gives up as soon as `new` is ahead."""
    pairs = Pairs(direction)
    pairs.add(new, old)
    while len(pairs) < _QUICK_PAIRS and sum(pairs.gains) < 0:
        pairs.add(new, old)
        gain = trimmed_mean(pairs.gains)
        if (len(pairs) >= FEWEST_PAIRS or not any(pairs.gaps)) and gain.is_clearly_below(0):
            return pairs
    return None


def _share(pairs: Pairs, gain: Interval) -> Interval | None:
    level = trimmed_mean([clip(score) for score in pairs.old])
    if level.low <= 0 <= level.high:
        return None
    share = clip(gain.value / abs(level.value), 1e6)
    # The divisor is measured too. What is left of each pair once the share is taken out holds both errors.
    rest = trimmed_mean([each - share * abs(clip(old)) for each, old in zip(pairs.gains, pairs.old, strict=True)])
    return Interval.around(share, (rest.high - rest.value) / abs(level.value))
