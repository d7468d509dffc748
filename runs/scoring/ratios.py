"""A gain between scores that are far apart."""

import math
from collections.abc import Sequence

from runs.scoring.estimates import Interval, clip, middle, trimmed_mean
from runs.scoring.proof import lead
from runs.scoring.scores import Direction

_FAR = 2  # times as good, or as bad
_LARGEST_LOG = 30


def gain_from_ratios(
    new: Sequence[float], old: Sequence[float], incumbent: float, direction: Direction
) -> Interval | None:
    """The gain from each pair's ratio, if the two sides are far apart.

    An interval of their differences then has the noise of the larger side, and can reach past a score of zero.
    """
    if len(new) < 2 or len(new) != len(old) or min(*new, *old) <= 0 or 1 / _FAR < middle(new) / middle(old) < _FAR:
        return None
    logs = trimmed_mean([math.log(a) - math.log(b) for a, b in zip(new, old, strict=True)])
    value, *ends = (
        lead(incumbent * math.exp(clip(each, _LARGEST_LOG)), incumbent, direction)
        for each in (logs.value, logs.low, logs.high)
    )
    return Interval(value, min(ends), max(ends))
