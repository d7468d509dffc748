"""What each of a branch's changes is worth, and the fewest that keep its gain. No clock, file or process."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import cache

from runs.scoring.comparison import Comparison
from runs.scoring.estimates import Interval, trimmed_mean
from runs.scoring.noise import Sampler
from runs.scoring.proof import FEWEST_PAIRS, MAX_SAMPLES, Pairs
from runs.scoring.scores import Direction

ChangeSet = frozenset[int]  # changes, by the numbers of their attempts

# Each is a part of the whole gain.
_NEGLIGIBLE = 0.01  # so much may be given up for a smaller set
_WORTH_MORE_RUNS = 0.1  # runs go on while an interval has room for this
_TOO_MUCH_TO_RISK = 0.4  # an interval that still has room for this shows nothing
# In reaches of a 95% interval, which is about two standard errors.
_CLEAR = 1.7
_SUGGESTIVE = 0.4


class Worth(StrEnum):
    """What a difference between two sets of changes comes to."""

    REAL = "real"
    INERT = "inert"
    HARMFUL = "harmful"
    UNCLEAR = "unclear"


_NO_LOSS = (Worth.INERT, Worth.HARMFUL)


def worth_of(gain: Interval, whole: float) -> Worth:
    """`whole` is the gain of all the changes."""
    whole = abs(whole)
    doubt = _CLEAR * (gain.high - gain.value)
    if abs(gain.value) > max(doubt, _NEGLIGIBLE * whole):
        return Worth.REAL if gain.value > 0 else Worth.HARMFUL
    if gain.low > _NEGLIGIBLE * whole or gain.high > _TOO_MUCH_TO_RISK * whole:
        return Worth.UNCLEAR
    return Worth.INERT


def is_settled(gain: Interval, whole: float) -> bool:
    """Whether more runs are unlikely to change `worth_of`."""
    if worth_of(gain, whole) in (Worth.REAL, Worth.HARMFUL) or gain.high <= _NEGLIGIBLE * abs(whole):
        return True
    return gain.value < _SUGGESTIVE * (gain.high - gain.value) and gain.high < _WORTH_MORE_RUNS * abs(whole)


@dataclass(frozen=True)
class PairLimits:
    """How many pairs of runs one comparison takes."""

    exact: bool  # no noise is known of the scorer
    fewest: int  # however long they take
    most: int


def weigh(
    new: Sampler, old: Sampler, direction: Direction, whole: float, limits: PairLimits, hurried: Callable[[], bool]
) -> Comparison:
    """Compare two sets. It looks only when the pairs have doubled, since each look is a chance for a false alarm."""
    pairs = Pairs(direction)
    look_at = MAX_SAMPLES
    while len(pairs) < limits.fewest or (len(pairs) < max(limits.most, MAX_SAMPLES) and not hurried()):
        pairs.add(new, old)
        if limits.exact and len(pairs) >= FEWEST_PAIRS and not any(pairs.gaps):
            break
        if len(pairs) == look_at:
            look_at *= 2
            if is_settled(trimmed_mean(pairs.gains), whole):
                break
    return Comparison.of(pairs)


def fewest_needed(candidates: Sequence[int], suffice: Callable[[ChangeSet], bool]) -> ChangeSet | None:
    """Some candidates that suffice, with none to spare. Earlier ones are preferred. None if not even all do.

    It bisects for the last one that is needed, and then for the last before that, so it asks few questions.
    """
    found: ChangeSet = frozenset()
    if suffice(found):
        return found
    if not suffice(frozenset(candidates)):
        return None
    while True:
        last = _shortest_start(candidates, found, suffice) - 1
        found |= {candidates[last]}
        candidates = candidates[:last]
        if not candidates or suffice(found):
            return found


def _shortest_start(candidates: Sequence[int], found: ChangeSet, suffice: Callable[[ChangeSet], bool]) -> int:
    """How many of the first candidates it takes, besides those found. All suffice, and none doesn't."""
    return bisect_left(range(len(candidates)), True, lo=1, key=lambda count: suffice(found.union(candidates[:count])))


@dataclass(frozen=True)
class Weighed:
    """One change, left out."""

    needed_by: ChangeSet  # these are left out on both sides of its comparison
    comparison: Comparison | None  # None if it can't be left out by itself
    worth: Worth


@dataclass(frozen=True)
class Findings:
    changes: dict[int, Weighed]
    proposed: ChangeSet
    loss: Comparison | None  # of the proposed set beside the whole. None if it is the whole


def ablate(
    numbers: Sequence[int],
    whole: Comparison,
    works: Callable[[ChangeSet], bool],
    compare: Callable[[ChangeSet, ChangeSet], Comparison],
) -> Findings:
    """Leave each change out in turn. Then add to the real ones until they are as good as all, which `whole` measured.

    `numbers` are oldest first. `works` says whether a set can be had and passes its checks.
    """
    everything = frozenset(numbers)

    @cache
    def compared(more: ChangeSet, fewer: ChangeSet) -> Comparison:
        return whole if (more, fewer) == (everything, frozenset()) else compare(more, fewer)

    def left_out(number: int) -> Weighed:
        others = [each for each in reversed(numbers) if each != number]
        needed_by = fewest_needed(others, lambda too: works(everything - too - {number})) or frozenset()
        rest = everything - needed_by
        if not (works(rest) and works(rest - {number})):
            return Weighed(needed_by, None, Worth.UNCLEAR)
        comparison = compared(rest, rest - {number})
        return Weighed(needed_by, comparison, worth_of(comparison.gain, whole.gain.value))

    changes = {number: left_out(number) for number in numbers}
    real = [number for number in numbers if changes[number].worth is Worth.REAL]

    def keeps_the_gain(added: ChangeSet) -> bool:
        kept = _with_needs([*real, *added], changes)
        if kept == everything:
            return True
        return works(kept) and worth_of(compared(everything, kept).gain, whole.gain.value) in _NO_LOSS

    spare = sorted(everything - _with_needs(real, changes), key=lambda number: _rank(number, changes))
    proposed = _with_needs([*real, *(fewest_needed(spare, keeps_the_gain) or ())], changes)
    return Findings(changes, proposed, None if proposed == everything else compared(everything, proposed))


def _with_needs(numbers: Iterable[int], changes: dict[int, Weighed]) -> ChangeSet:
    found = set(numbers)
    while needs := {number for number, change in changes.items() if change.needed_by & found} - found:
        found |= needs
    return frozenset(found)


def _rank(number: int, changes: dict[int, Weighed]) -> tuple[int, float, int]:
    """The order in which changes are put back: first those that bring few others along, and that seemed to gain."""
    comparison = changes[number].comparison
    return len(_with_needs([number], changes)), -comparison.gain.value if comparison else 0, number
