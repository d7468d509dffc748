"""How much a scorer's runs on the same code differ."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from runs.scoring.estimates import clip, middle, root_mean_square

Sampler = Callable[[], float]  # one run of a scorer on one commit

_CLIP = 2.2  # no difference counts for more than this many standard deviations
_MEDIAN_GAP, _CLIPPED_RMS = 0.6745, 0.975  # of a standard normal variable
_GAPS_KEPT = 80
_SCORES_KEPT = 30
_FEWEST_RUNS, _EXACT_RUNS, _NOISY_RUNS = 3, 5, 12


@dataclass(frozen=True)
class Spread:
    """Of the difference between two runs on one commit."""

    size: float  # its standard deviation, once clipped
    limit: float  # where it is clipped

    @classmethod
    def of(cls, gaps: Sequence[float], others: Sequence[float] = ()) -> "Spread":
        """A coarse scorer's gaps are mostly zero, so its smallest step, among `others` too, sets a floor."""
        floor = 0.6 * min((abs(step) for step in (*gaps, *others) if step), default=0.0)
        if not gaps:
            return cls(floor, _CLIP * floor)
        limit = _CLIP * max(middle(gaps) / _MEDIAN_GAP, floor)
        size = root_mean_square([gap if gap < limit else limit for gap in gaps]) / _CLIPPED_RMS
        return cls(max(size, floor), limit)

    def mean(self, differences: Sequence[float]) -> float:
        return sum(clip(difference, self.limit) for difference in differences) / len(differences)


@dataclass(frozen=True)
class Noise:
    gaps: tuple[float, ...] = ()  # the latest distances between successive runs on one commit
    scores: tuple[float, ...] = ()  # the latest of the best commit
    unit: str = ""  # to show beside them

    @property
    def is_exact(self) -> bool:
        return not any(self.gaps)

    @property
    def score(self) -> float:
        return middle(self.scores)

    @property
    def deviation(self) -> float:
        """The standard deviation of one run, outliers aside."""
        return Spread.of(self.gaps).size / math.sqrt(2)

    def with_gaps(self, scores: Sequence[float]) -> "Noise":
        return replace(self, gaps=(*self.gaps, *gaps_in(scores))[-_GAPS_KEPT:])

    def with_best(self, scores: Sequence[float]) -> "Noise":
        """After more runs on the best commit."""
        return replace(self.with_gaps(scores), scores=(*self.scores, *scores)[-_SCORES_KEPT:])


def learn(sample: Sampler, hurried: Callable[[], bool] = lambda: False) -> Noise:
    """Run the scorer again and again on one commit. A slow scorer is `hurried`, and comparisons teach the rest."""
    scores = [sample() for _ in range(_FEWEST_RUNS)]
    while len(scores) < (_EXACT_RUNS if len(set(scores)) == 1 else _NOISY_RUNS) and not hurried():
        scores.append(sample())
    return Noise().with_best(scores)


def is_near_zero(scores: Sequence[float]) -> bool:
    """Whether the runs of one commit are so close to zero, for their noise, that a share of them means nothing."""
    return len(scores) > 1 and abs(middle(scores)) <= 2.5 * Noise().with_best(scores).deviation


def gaps_in(scores: Sequence[float]) -> list[float]:
    """Successive runs are close in time, so drift hardly shows in these."""
    return [abs(clip(later - earlier)) for earlier, later in pairwise(scores)]
