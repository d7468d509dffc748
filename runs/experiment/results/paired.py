"""Gains as they were measured side by side, and what several of them come to. No clock, file or process.

Two scores from different times differ by the machine's drift too, so no gain is ever worked out from those.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from runs.experiment.records.formatting import gain_words, interval_words, percent_words
from runs.experiment.records.state import Evidence
from runs.scoring.estimates import Interval, clip, middle
from runs.scoring.noise import is_near_zero
from runs.scoring.proof import lead
from runs.scoring.ratios import gain_from_ratios
from runs.scoring.scores import Direction, is_placeholder, with_unit


@dataclass(frozen=True)
class PairedGain:
    incumbent: float  # the score that it was measured beside
    gain: Interval  # in the score's unit
    direction: Direction
    is_near_zero: bool = False  # the incumbent, for its noise

    @property
    def score(self) -> float:
        return self.score_at(self.gain.value)

    @property
    def share(self) -> Interval | None:
        """The gain as a fraction of the incumbent's score, where there is one to divide by."""
        if not self.incumbent or self.is_near_zero:
            return None
        return Interval(
            *(clip(each / abs(self.incumbent)) for each in (self.gain.value, self.gain.low, self.gain.high))
        )

    def score_at(self, gain: float) -> float:
        return self.incumbent - gain if self.direction == "min" else self.incumbent + gain

    def applied_to(self, level: float) -> float:
        """Where this gain takes a score of `level`: by its share, or by its amount if a share makes no sense."""
        scale = level / self.incumbent if level * self.incumbent > 0 and not self.is_near_zero else 1
        return clip(level + (self.score - self.incumbent) * scale)

    def words(self, unit: str = "") -> str:
        """Such as `12.0% better (9.1% to 14.9%)`."""
        share = self.share
        if share is None:
            return amount_words(self.gain, unit)
        low, high = sorted(end if share.value >= 0 else -end for end in (share.low, share.high))
        interval = f" ({percent_words(low)} to {percent_words(high)})" if high > low else ""
        return gain_words(share.value) + interval

    def scores_words(self, unit: str = "") -> str:
        """Such as `100 to 88 ms`."""
        digits = 4 if self.gain.high > self.gain.low else 10
        return with_unit(f"{rounded(self.incumbent, digits)} to {rounded(self.score, digits)}", unit)


def amount_words(gain: Interval, unit: str = "") -> str:
    """Such as `29 B better`, for a gain over a score of zero."""
    size = Interval.around(abs(gain.value), gain.high - gain.value)
    return f"{interval_words(size, unit)} {'better' if gain.value >= 0 else 'worse'}"


def paired_gain(
    score: float | None, samples: Sequence[float], evidence: Evidence | None, direction: Direction, best: float | None
) -> PairedGain | None:
    """An attempt's gain over its incumbent. `direction` and `best` stand in for what older records don't say."""
    evidence = evidence or Evidence()
    direction = evidence.checks.direction if evidence.checks else direction
    if score is None or is_placeholder(score):
        return None
    if evidence.gain is None:
        if best is None or evidence.checks:
            return None
        return PairedGain(best, Interval.around(lead(score, best, direction)), direction)
    incumbent = evidence.incumbent_score
    if incumbent is None and evidence.incumbent_samples:
        incumbent = middle(evidence.incumbent_samples)
    if incumbent is None:
        incumbent = score + evidence.gain.value if direction == "min" else score - evidence.gain.value
    gain = gain_from_ratios(samples, evidence.incumbent_samples, incumbent, direction) or evidence.gain
    return PairedGain(incumbent, gain, direction, is_near_zero(evidence.incumbent_samples))


def compounded(gains: Sequence[PairedGain]) -> PairedGain:
    """One gain after another, from the first one's incumbent. It has no interval: winners' runs flatter them."""
    first = gains[0]
    level = first.incumbent
    for gain in gains:
        level = gain.applied_to(level)
    return replace(first, gain=Interval.around(lead(level, first.incumbent, first.direction)))


def rounded(score: float, digits: int) -> str:
    """To so many significant digits, but never short of the decimal point."""
    return f"{score:.0f}" if 10**digits <= abs(score) < 1e15 else f"{score:.{digits}g}"
