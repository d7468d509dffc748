"""Whether a candidate's gain is real. No clock, file or process: docs/acceptance.md explains the method."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from enum import StrEnum

from runs.scoring.estimates import Interval, clip, middle, student, trimmed_mean
from runs.scoring.noise import Noise, Sampler, Spread, gaps_in
from runs.scoring.scores import Direction

MAX_SAMPLES = 24
FEWEST_PAIRS = 3
_FALSE_ALARM = 4e-5  # at each look
_PAIRS_THAT_STAND_ALONE = 10
_REPEATS_TO_TRUST = 8


class Finding(StrEnum):
    GAIN = "gain"
    NO_GAIN = "no_gain"
    TOO_SMALL = "too_small"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Rules:
    direction: Direction
    min_gain: float = 0  # in the score's unit
    max_samples: int = MAX_SAMPLES


@dataclass
class Pairs:
    """Runs on two commits, taken in turn."""

    direction: Direction
    new: list[float] = field(default_factory=list)
    old: list[float] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.new)

    def add(self, new: Sampler, old: Sampler) -> None:
        """The order flips each time, so that neither steady drift nor going first favours a side."""
        turns = [(self.new, new), (self.old, old)]
        for scores, sample in reversed(turns) if len(self) % 2 else turns:
            scores.append(sample())

    @property
    def gains(self) -> list[float]:
        return [lead(new, old, self.direction) for new, old in zip(self.new, self.old, strict=True)]

    @property
    def gaps(self) -> list[float]:
        return gaps_in(self.new) + gaps_in(self.old)


@dataclass(frozen=True)
class Proof:
    finding: Finding
    samples: list[float]  # the candidate's
    rival_samples: list[float]  # the incumbent's, taken in turn with them. Empty for an exact scorer
    gain: Interval
    noise: Noise  # what is known now, with the incumbent still the best

    @property
    def score(self) -> float:
        return middle(self.samples)

    @property
    def noise_if_kept(self) -> Noise:
        """Noise often grows and shrinks with the score, so what was learnt far from the new best is forgotten."""
        own = Noise().with_best(self.samples)
        if not _is_far(self.samples, self.rival_samples, self.noise):
            return Noise(self.noise.gaps, own.scores)
        return Noise(self.noise.gaps, own.scores) if own.is_exact else own


def lead(new: float, old: float, direction: Direction) -> float:
    """By how much `new` is better."""
    return clip(old - new if direction == "min" else new - old)


def prove_gain(
    candidate: Sampler,
    incumbent: Sampler,
    noise: Noise,
    rules: Rules,
    alone: Callable[[], AbstractContextManager[object]] = nullcontext,
    *,
    is_stale: bool = False,
) -> Proof:
    """`noise` holds at least one score of the incumbent. Noisy runs are made inside `alone`.

    `is_stale` says that the incumbent last ran so long ago that the machine may have changed since.
    """
    if noise.is_exact:
        settled = _by_repeating(candidate, incumbent if is_stale else None, noise, rules)
        if isinstance(settled, Proof):
            return settled
        noise = settled
    pairs = Pairs(rules.direction)
    finding = None
    with alone():
        while finding is None:
            pairs.add(candidate, incumbent)
            finding = decide(pairs, noise, rules)
    noise = noise.with_best(pairs.old)
    if not _is_far(pairs.new, pairs.old, noise):
        noise = noise.with_gaps(pairs.new)
    return Proof(finding, pairs.new, pairs.old, _estimate(pairs, noise), noise)


def single_run(score: float, best: float, rules: Rules) -> Proof:
    """What one run says, if it is taken at its word."""
    gain = lead(score, best, rules.direction)
    is_enough = gain >= rules.min_gain or math.isclose(gain, rules.min_gain)
    finding = Finding.NO_GAIN if gain <= 0 else Finding.GAIN if is_enough else Finding.TOO_SMALL
    return Proof(finding, [score], [], Interval.around(gain), Noise())


def decide(pairs: Pairs, noise: Noise, rules: Rules) -> Finding | None:
    """None asks for another pair."""
    count = len(pairs)
    if count < 2:
        return None
    gains = pairs.gains
    gaps = [*noise.gaps, *pairs.gaps]
    usual = Spread.of(gaps, gains)
    excess = [gain - rules.min_gain for gain in gains]
    if count >= min(FEWEST_PAIRS, rules.max_samples) and middle(excess) > 0 and _beats_the_past(pairs, noise):
        # The machine may be busier now than it was.
        widest = max(usual, Spread.of(pairs.gaps, [*gaps, *gains]), key=lambda spread: spread.size)
        # One huge pair may be an outlier, and is clipped. If every pair is huge, none is.
        if max(widest.mean(excess), min(excess)) > _bar(len(gaps)) * widest.size / math.sqrt(count):
            return Finding.GAIN
    hopeless = min(excess) <= 0 and usual.mean(excess) <= _pace(count, rules.max_samples) * usual.size
    if not hopeless:
        return Finding.INCONCLUSIVE if count >= rules.max_samples else None
    typical = min(middle(gains), lead(middle(pairs.new), middle(pairs.old), rules.direction))
    if typical <= 0:
        return Finding.NO_GAIN
    return Finding.TOO_SMALL if typical <= rules.min_gain else Finding.INCONCLUSIVE


def smallest_provable(noise: Noise, rules: Rules) -> float:
    """A gain of this size is usually kept, and half of it usually not."""
    errors = _bar(len(noise.gaps) + rules.max_samples) + 2.1 + 7 / rules.max_samples  # fitted by simulation
    return rules.min_gain + errors * math.sqrt(2 / rules.max_samples) * noise.deviation


def _by_repeating(candidate: Sampler, incumbent: Sampler | None, noise: Noise, rules: Rules) -> Proof | Noise:
    """For a scorer that has always repeated itself. If it stops doing so, what is now known of its noise."""
    best = noise.scores[-1]
    samples = [candidate()]
    first = single_run(samples[0], best, rules)
    if first.finding is not Finding.GAIN:
        return replace(first, noise=noise)
    samples.append(candidate())
    if len(noise.gaps) < _REPEATS_TO_TRUST and samples[0] == samples[1] and rules.max_samples > len(samples):
        samples.append(candidate())
    noise = noise.with_gaps(samples)
    if incumbent and noise.is_exact:
        noise = noise.with_gaps([best, incumbent()])
    return replace(first, samples=samples, noise=noise) if noise.is_exact else noise


def _beats_the_past(pairs: Pairs, noise: Noise) -> bool:
    """A few pairs can all fall in a slow spell or a rare mode, so they must beat the incumbent's best runs too."""
    if len(pairs) >= _PAIRS_THAT_STAND_ALONE:
        return True
    typical = middle(pairs.new)
    unbeaten = [old for old in (*noise.scores, *pairs.old) if lead(typical, old, pairs.direction) <= 0]
    return len(unbeaten) <= len(pairs) // 4


def _bar(gaps: int) -> float:
    """Successive gaps share a run, so each is worth about two thirds of a degree of freedom."""
    return student(_FALSE_ALARM, max(1, 2 * gaps // 3))


def _pace(count: int, max_samples: int) -> float:
    """The mean gain, in spreads, below which a proof within `max_samples` is unlikely."""
    return (2.9 - 0.31 * max_samples / count) / math.sqrt(max_samples)


def _estimate(pairs: Pairs, noise: Noise) -> Interval:
    """A handful of pairs says little about its own spread, so the learnt one is used."""
    error = noise.deviation * math.sqrt(2 / len(pairs))
    reach = student(0.025, max(1, 2 * len(noise.gaps) // 3)) * error
    return Interval.around(middle(pairs.gains) if len(pairs) < 5 else trimmed_mean(pairs.gains).value, reach)


def _is_far(new: list[float], old: list[float], noise: Noise) -> bool:
    if not old or noise.is_exact:
        return False
    return abs(middle(new) - middle(old)) > max(abs(middle(old)) / 4, 5 * noise.deviation)
