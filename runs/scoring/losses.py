"""Whether a gain has been lost since it was made. No clock, file or process: docs/watch.md explains the method."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count

from runs.scoring.estimates import Interval, middle, student, trimmed_mean, trimmed_mean_freedom
from runs.scoring.noise import Sampler
from runs.scoring.proof import FEWEST_PAIRS, MAX_SAMPLES, Pairs
from runs.scoring.ratios import gain_from_ratios
from runs.scoring.scores import Direction

# The chance of a wrong answer, at each look.
_FALSE_ALARM = 5e-5
_FALSE_CULPRIT = 5e-4
_FALSE_RECOVERY = 5e-3
_WRONG_TURN = 2e-3
_MISSED = 0.01

_ROUNDS_FOR_A_PROOF = 8  # a few runs of a coarse or heavy-tailed scorer can agree by chance
_ROUNDS_FOR_A_TURN = 5
_ROUNDS_TO_GIVE_UP = 20
_ROUNDING = 1e-12  # of a score, so that exactly half counts as half


@dataclass(frozen=True)
class Effort:
    """How long one question may be measured for."""

    direction: Direction
    max_rounds: int
    start_timer: Callable[[], Callable[[], bool]] = lambda: lambda: False  # the timer says when the time is up

    def rounds(self) -> Iterator[int]:
        """Counts from 1. However slow the scorer, there are enough for a clear case."""
        is_late = self.start_timer()
        for number in count(1):
            yield number
            if number >= MAX_SAMPLES and (number >= self.max_rounds or is_late()):
                return


@dataclass(frozen=True)
class GainCheck:
    """The amounts are in the score's unit."""

    is_lost: bool
    is_in_doubt: bool  # the rounds ran out while it leant the other way
    baseline_score: float
    score: float  # today's
    gain: Interval  # of the work as it was merged, over the baseline
    left: Interval  # of today's code over the baseline
    loss: Interval  # of today's code against the work as it was merged

    @property
    def line(self) -> float:
        """The loss that tells a commit before the culprit from one after it."""
        return min(self.loss.value, self.gain.high) / 2


@dataclass(frozen=True)
class StepLoss:
    """How much worse a commit is than its parent."""

    parent_score: float
    loss: Interval
    is_proven: bool


def check_gain(
    baseline: Sampler, merged: Sampler | None, today: Sampler, effort: Effort, *, was_lost: bool = False
) -> GainCheck:
    """Whether today's code has lost half or more of what `merged` gains over `baseline`.

    `merged` is None if it is today's code. It takes a proof to overturn `was_lost`, so that noise doesn't flip the
    verdict from night to night.
    """
    over_baseline = Pairs(effort.direction)
    over_merged = Pairs(effort.direction)
    for rounds in effort.rounds():
        over_baseline.add(today, baseline)
        if merged:
            over_merged.add(today, merged)
        left = over_baseline.gains
        lost = [-gain for gain in over_merged.gains] or [0.0] * rounds
        slack = _ROUNDING * abs(middle(over_baseline.old))
        excess = [gone - rest + slack for gone, rest in zip(lost, left, strict=True)]
        repeats = not any(over_baseline.gaps + over_merged.gaps)
        if was_lost:
            has_changed = _is_above_zero([-each for each in excess], _FALSE_RECOVERY, repeats=repeats)
        else:
            has_changed = _is_above_zero(excess, _FALSE_ALARM, repeats=repeats)
        if has_changed is not None:
            break
    return GainCheck(
        is_lost=was_lost != bool(has_changed),
        is_in_doubt=has_changed is None,
        baseline_score=middle(over_baseline.old),
        score=middle(over_baseline.new),
        gain=_gain_as_merged(over_baseline, over_merged) if merged else _gain(over_baseline),
        left=_gain(over_baseline),
        loss=trimmed_mean(lost),
    )


def is_past_line(commit: Sampler, reference: Sampler, line: float, effort: Effort) -> bool:
    """Whether a commit is worse than the reference by `line` or more. One that is close to it may go either way."""
    pairs = Pairs(effort.direction)
    for rounds in effort.rounds():
        pairs.add(commit, reference)
        if rounds < FEWEST_PAIRS:
            continue
        excess = [-gain - line for gain in pairs.gains]
        reach = _reach(excess, _WRONG_TURN)
        is_clear = reach < max(abs(trimmed_mean(excess).value), line * 3 / 4)
        if not any(pairs.gaps) or (is_clear and rounds >= _ROUNDS_FOR_A_TURN):
            break
    return trimmed_mean(excess).value >= 0


def measure_step(commit: Sampler, parent: Sampler, effort: Effort) -> StepLoss:
    """Measure a suspect against its parent, with none of the runs that made it one."""
    pairs = Pairs(effort.direction)
    for _ in effort.rounds():
        pairs.add(commit, parent)
        losses = [-gain for gain in pairs.gains]
        is_worse = _is_above_zero(losses, _FALSE_CULPRIT, repeats=not any(pairs.gaps))
        if is_worse is not None:
            break
    return StepLoss(middle(pairs.old), trimmed_mean(losses), bool(is_worse))


def _gain(pairs: Pairs) -> Interval:
    from_ratios = gain_from_ratios(pairs.new, pairs.old, middle(pairs.old), pairs.direction)
    return from_ratios if from_ratios and any(pairs.gaps) else trimmed_mean(pairs.gains)


def _gain_as_merged(over_baseline: Pairs, over_merged: Pairs) -> Interval:
    """The merged work never runs beside the baseline, so today's code, which runs beside both, links them."""
    rounds = list(zip(over_baseline.new, over_merged.new, over_merged.old, strict=True))
    if all(min(scores) > 0 for scores in rounds) and any(over_baseline.gaps + over_merged.gaps):
        linked = [merged * (today / today_again) for today, today_again, merged in rounds]
        if found := gain_from_ratios(linked, over_baseline.old, middle(over_baseline.old), over_baseline.direction):
            return found
    return trimmed_mean([left - since for left, since in zip(over_baseline.gains, over_merged.gains, strict=True)])


def _is_above_zero(values: Sequence[float], chance: float, *, repeats: bool) -> bool | None:
    """True takes a proof, and False far less. None asks for another value."""
    if len(values) < FEWEST_PAIRS:
        return None
    mean = trimmed_mean(values).value
    if repeats:
        return mean > 0
    if len(values) >= _ROUNDS_FOR_A_PROOF and mean > _reach(values, chance):
        return True
    if mean < -_reach(values, _MISSED) or (mean <= 0 and len(values) >= _ROUNDS_TO_GIVE_UP):
        return False
    return None


def _reach(values: Sequence[float], chance: float) -> float:
    """The distance by which their trimmed mean exceeds the truth with this chance."""
    found = trimmed_mean(values)
    freedom = trimmed_mean_freedom(len(values))
    return (found.high - found.value) * student(chance, freedom) / student(0.025, freedom)
