"""Averages and intervals that an outlier can't carry off."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

_TRIMMED = 0.2
_HUGE = 1e300  # sums of differences must stay finite, whatever a scorer prints


@dataclass(frozen=True)
class Interval:
    """An estimate, and its 95% interval."""

    value: float
    low: float
    high: float

    @classmethod
    def around(cls, value: float, reach: float = 0) -> "Interval":
        return cls(value, value - reach, value + reach)

    def is_clearly_below(self, limit: float) -> bool:
        """By half as much again as the interval's reach, which allows for looking after each pair."""
        return self.high + (self.high - self.value) / 2 < limit


def clip(value: float, limit: float = _HUGE) -> float:
    return max(-limit, min(limit, value))


def middle(values: Sequence[float]) -> float:
    """The median. That of `statistics` overflows between two huge scores."""
    ordered = sorted(values)
    low, high = ordered[(len(values) - 1) // 2], ordered[len(values) // 2]
    return low if low == high else low / 2 + high / 2


def root_mean_square(values: Sequence[float]) -> float:
    return math.hypot(*values) / math.sqrt(len(values))


def trimmed_mean(values: Sequence[float]) -> Interval:
    """The mean without the top and bottom fifth, with Tukey and McLaughlin's interval. Needs two values."""
    count, cut = len(values), int(len(values) * _TRIMMED)
    inner = sorted(values)[cut : count - cut]
    if inner[0] == inner[-1]:
        return Interval.around(inner[0])
    pulled_in = [inner[0]] * cut + inner + [inner[-1]] * cut
    centre = sum(pulled_in) / count
    error = math.hypot(*(value - centre for value in pulled_in)) / math.sqrt(len(inner) * (len(inner) - 1))
    return Interval.around(sum(inner) / len(inner), student(0.025, len(inner) - 1) * error)


def trimmed_mean_freedom(count: int) -> int:
    """The degrees of freedom of the interval that `trimmed_mean` gives for so many values."""
    return count - 2 * int(count * _TRIMMED) - 1


@cache
def student(tail: float, freedom: int) -> float:
    """The value that Student's t exceeds with the chance `tail`."""
    # With t = sqrt(freedom) * tan(angle), the density is proportional to cos(angle) ** (freedom - 1).
    low, high = 0.0, math.pi / 2
    for _ in range(50):
        angle = (low + high) / 2
        if _cosine_integral(angle, freedom - 1) < (1 - 2 * tail) * _cosine_integral(math.pi / 2, freedom - 1):
            low = angle
        else:
            high = angle
    return math.sqrt(freedom) * math.tan(low)


def _cosine_integral(angle: float, power: int) -> float:
    total = math.sin(angle) if power % 2 else angle
    for n in range(2 + power % 2, power + 1, 2):
        total = (math.cos(angle) ** (n - 1) * math.sin(angle) + (n - 1) * total) / n
    return total
