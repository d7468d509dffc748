"""Whether a candidate's gain is real. No clock, file or process: docs/acceptance.md explains the method."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from enum import StrEnum

from runs.scoring.estimates import Interval, clip, middle, root_mean_square, student, trimmed_mean
from runs.scoring.noise import Noise, Sampler, Spread, gaps_in, is_near_zero
from runs.scoring.scores import Direction, is_implausible

MAX_SAMPLES = 24
FEWEST_PAIRS = 3
_FALSE_ALARM = 4e-5  # at each look
_PAIRS_THAT_STAND_ALONE = 10
_REPEATS_TO_TRUST = 8
_PATIENCE = 2.6  # standard errors, by which a patient proof may lag behind what it needs
_BUSY_SPELL = 2.5  # times the learnt spread
_LATEST_PAIRS = 6
_PAIRS_BETWEEN_LATE_LOOKS = 4


class Finding(StrEnum):
    GAIN = "gain"
    NO_GAIN = "no_gain"
    TOO_SMALL = "too_small"
    INCONCLUSIVE = "inconclusive"
    PROMISING = "promising"  # likely a gain, and not proven


SHORT_OF_PROOF = (Finding.NO_GAIN, Finding.TOO_SMALL, Finding.INCONCLUSIVE)  # these drop a change for its score


@dataclass(frozen=True)
class Rules:
    direction: Direction
    min_gain: float = 0  # in the score's unit
    max_samples: int = MAX_SAMPLES
    seconds: float = math.inf  # the most that the pairs may take
    always_fit: int = FEWEST_PAIRS  # so many pairs may be run, however long they take
    false_alarm: float = _FALSE_ALARM
    set_samples: int = 0  # the most pairs for proving held changes, where that is more than `max_samples`

    def at_pace(self, seconds_a_pair: float) -> "Rules":
        """These rules, with the pairs cut down to what fits in the time."""
        if seconds_a_pair * max(self.max_samples, self.set_samples) <= self.seconds:
            return self
        fit = max(int(self.seconds / seconds_a_pair), self.always_fit)
        return replace(self, max_samples=min(fit, self.max_samples), set_samples=min(fit, self.set_samples))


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
class Standing:
    """Where a comparison stands after some pairs."""

    excess: list[float]  # each pair's gain beyond `min_gain`
    spread: Spread  # of one pair's gain
    bar: float  # the standard errors by which a proof must lead
    is_proven: bool

    @classmethod
    def of(cls, pairs: Pairs, noise: Noise, rules: Rules) -> "Standing":
        count = len(pairs)
        gains = pairs.gains
        excess = [gain - rules.min_gain for gain in gains]
        own_gaps = pairs.gaps
        if own := _paired_spread(gains, own_gaps):
            bar = student(rules.false_alarm, count - 1)
            return cls(excess, own, bar, own.mean(excess) > bar * own.size / math.sqrt(count))
        gaps = [*noise.gaps, *own_gaps]
        usual = Spread.of(gaps, gains)
        bar = bar_for(len(gaps), rules)
        is_proven = False
        if count >= min(FEWEST_PAIRS, rules.max_samples) and middle(excess) > 0 and _beats_the_past(pairs, noise):
            # The machine may be busier now than it was.
            widest = max(usual, Spread.of(own_gaps, [*gaps, *gains]), key=lambda spread: spread.size)
            # One huge pair may be an outlier, and is clipped. If every pair is huge, none is.
            is_proven = max(widest.mean(excess), min(excess)) > bar * widest.size / math.sqrt(count)
        return cls(excess, usual, bar, is_proven)

    @property
    def has_lost_a_pair(self) -> bool:
        return min(self.excess) <= 0

    def leads_by(self, spreads: float) -> bool:
        """Whether the mean gain beyond `min_gain` is more than so many spreads."""
        return self.spread.mean(self.excess) > spreads * self.spread.size


Decider = Callable[[Pairs, Noise, Rules], Finding | None]  # None asks for another pair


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
    def rival_score(self) -> float:
        """The incumbent's score, as it was while the candidate was measured."""
        return middle(self.rival_samples) if self.rival_samples else self.noise.score

    def is_implausible(self, best: float, direction: Direction) -> bool:
        """Whether it proves a gain over the score `best` that is so large that a person should look."""
        if self.finding is not Finding.GAIN or is_near_zero(self.rival_samples):
            return False
        return is_implausible(self.score, best, direction)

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
    decider: Decider | None = None,
    clock: Callable[[], float] = lambda: 0,
) -> Proof:
    """`noise` holds at least one score of the incumbent. Noisy runs are made inside `alone`.

    `is_stale` says that the incumbent last ran so long ago that the machine may have changed since.
    `decider` is `decide` unless another is given, and `clock` tells the seconds that `rules.seconds` limits.
    """
    if noise.is_exact:
        settled = _by_repeating(candidate, incumbent if is_stale else None, noise, rules)
        if isinstance(settled, Proof):
            return settled
        noise = settled
    pairs = Pairs(rules.direction)
    finding = None
    with alone():
        pairs.add(candidate, incumbent)
        started = clock()  # only now, since the first pair has waited for setup and the gate too
        while finding is None:
            pairs.add(candidate, incumbent)
            count = len(pairs)
            paced = rules.at_pace((clock() - started) / (count - 1))
            if count <= MAX_SAMPLES or count % _PAIRS_BETWEEN_LATE_LOOKS == 0 or count >= paced.max_samples:
                finding = (decider or decide)(pairs, noise, paced)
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
    """Prove the gain or give it up. None asks for another pair."""
    count = len(pairs)
    if count < 2:
        return None
    standing = Standing.of(pairs, noise, rules)
    if standing.is_proven:
        return Finding.GAIN
    if standing.has_lost_a_pair and not standing.leads_by(_pace(count, rules.max_samples)):
        return why_dropped(pairs, rules)
    return Finding.INCONCLUSIVE if count >= rules.max_samples else None


def decide_patiently(pairs: Pairs, noise: Noise, rules: Rules) -> Finding | None:
    """As `decide`, where a wrong drop is dear: it gives up only when a proof is out of reach."""
    count = len(pairs)
    standing = Standing.of(pairs, noise, rules)
    if standing.is_proven:
        return Finding.GAIN
    needed = standing.bar / math.sqrt(rules.max_samples)
    room = _PATIENCE * math.sqrt(max(1 / count - 1 / rules.max_samples, 0))
    is_out_of_reach = standing.has_lost_a_pair and not standing.leads_by(needed - room)
    if count >= rules.max_samples or (is_out_of_reach and not _is_a_busy_spell(pairs, noise)):
        return why_dropped(pairs, rules)
    return None


def _is_a_busy_spell(pairs: Pairs, noise: Noise) -> bool:
    """Whether the incumbent's latest runs differ far more than they used to, so that a few lost pairs say little.

    The candidate's runs don't count, since it may be noisy by its own fault.
    """
    latest = gaps_in(pairs.old[-_LATEST_PAIRS:])
    return root_mean_square(latest) > _BUSY_SPELL * Spread.of(noise.gaps).size


def why_dropped(pairs: Pairs, rules: Rules) -> Finding:
    """What to call a candidate that is measured no further."""
    typical = min(middle(pairs.gains), lead(middle(pairs.new), middle(pairs.old), rules.direction))
    if typical <= 0:
        return Finding.NO_GAIN
    return Finding.TOO_SMALL if typical <= rules.min_gain else Finding.INCONCLUSIVE


def smallest_provable(noise: Noise, rules: Rules) -> float:
    """A gain of this size is usually kept, and half of it usually not."""
    errors = bar_for(len(noise.gaps) + rules.max_samples, rules) + 2.1 + 7 / rules.max_samples  # fitted by simulation
    return rules.min_gain + errors * math.sqrt(2 / rules.max_samples) * noise.deviation


def bar_for(gaps: int, rules: Rules) -> float:
    """The standard errors by which a proof must lead, where the noise is known from so many gaps."""
    # Successive gaps share a run, so each is worth about two thirds of a degree of freedom.
    return student(rules.false_alarm, min(max(1, 2 * gaps // 3), 120))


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


def _paired_spread(gains: list[float], gaps: list[float]) -> Spread | None:
    """The spread of the gains, where it is far below that of the scores, as when each pair shares a seed."""
    count = len(gains)
    if count < _PAIRS_THAT_STAND_ALONE:
        return None
    mean = sum(gains) / count
    size = root_mean_square([gain - mean for gain in gains]) * math.sqrt(count / (count - 1))
    return Spread(size, math.inf) if size < Spread.of(gaps).size / 3 else None


def _beats_the_past(pairs: Pairs, noise: Noise) -> bool:
    """A few pairs can all fall in a slow spell or a rare mode, so they must beat the incumbent's best runs too."""
    if len(pairs) >= _PAIRS_THAT_STAND_ALONE:
        return True
    typical = middle(pairs.new)
    unbeaten = [old for old in (*noise.scores, *pairs.old) if lead(typical, old, pairs.direction) <= 0]
    return len(unbeaten) <= len(pairs) // 4


def _pace(count: int, max_samples: int) -> float:
    """The mean gain, in spreads, below which a proof within `max_samples` is unlikely."""
    return (2.9 - 0.31 * max_samples / count) / math.sqrt(max_samples)


def _estimate(pairs: Pairs, noise: Noise) -> Interval:
    """A handful of pairs says little about its own spread, so the learnt one is used."""
    if _paired_spread(pairs.gains, pairs.gaps):
        return trimmed_mean(pairs.gains)
    error = noise.deviation * math.sqrt(2 / len(pairs))
    reach = student(0.025, max(1, 2 * len(noise.gaps) // 3)) * error
    return Interval.around(middle(pairs.gains) if len(pairs) < 5 else trimmed_mean(pairs.gains).value, reach)


def _is_far(new: list[float], old: list[float], noise: Noise) -> bool:
    if not old or noise.is_exact:
        return False
    return abs(middle(new) - middle(old)) > max(abs(middle(old)) / 4, 5 * noise.deviation)
