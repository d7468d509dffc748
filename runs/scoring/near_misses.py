"""The changes that look like gains and aren't proven, and which of them to prove as a set. Decisions only."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from runs.scoring.estimates import Interval
from runs.scoring.noise import Noise
from runs.scoring.proof import Rules, bar_for
from runs.scoring.screening import PAIRS_TO_PROVE_ALONE

_FALSE_SETS = 0.025  # the chance that any set is wrongly proven, however many are tried in a row
_MARGIN = 2  # standard errors, by which a set may turn out worse than expected and still be proven
_LOOKS = 14  # a proof looks after every few pairs, which makes a false alarm this many times likelier than at one look


class SetResult(Enum):
    """How the trial of a set ended."""

    KEPT = auto()
    REFUSED = auto()  # by the gate, a guard or the holdout: one change may have spoilt it for the others
    LOST = auto()  # likewise, but by its score
    UNPROVEN = auto()  # it looked better
    NO_GAIN = auto()

    @classmethod
    def short_of_proof(cls, gain: Interval) -> "SetResult":
        """For a set that was measured, and not proven."""
        if gain.high < 0:
            return cls.LOST
        return cls.UNPROVEN if _sober(gain) > 0 else cls.NO_GAIN


@dataclass(frozen=True)
class NearMiss:
    gain: float  # that can be expected of it, in the score's unit
    half: int = 0  # names the half of a failed set that it is in
    has_missed: bool = False  # it was in a set that went unproven


class NearMisses:
    """Each is known by the number of its attempt."""

    def __init__(self) -> None:
        self.held: dict[int, NearMiss] = {}
        self._failed_proofs = 0  # since the last set that was kept

    def hold(self, number: int, gain: Interval) -> None:
        self.held[number] = NearMiss(_sober(gain))

    def drop(self, number: int) -> None:
        self.held.pop(number, None)

    def next_set(self) -> list[int]:
        """The changes to combine next, the likeliest first. The halves of a failed set come before the others."""
        ranked = sorted(self.held, key=lambda number: -self.held[number].gain)
        half = next((self.held[number].half for number in ranked if self.held[number].half), 0)
        return [number for number in ranked if self.held[number].half == half]

    def is_due(self, numbers: Sequence[int], noise: Noise, rules: Rules, *, blocks_others: bool = False) -> bool:
        """Whether these have enough gain between them for a short proof. If not, they wait for more.

        Where they block others, by changing the same lines, waiting would add nothing, and a long proof will do.
        """
        members = [self.held[number] for number in numbers]
        if not members:
            return False
        together = self.rules_for(len(members), rules)
        bar = bar_for(len(noise.gaps), together)
        in_a_short_proof = bar / math.sqrt(PAIRS_TO_PROVE_ALONE)
        all_but_surely = (bar + _MARGIN) / math.sqrt(together.max_samples)
        perhaps = (bar - _MARGIN / 2) / math.sqrt(together.max_samples)
        spreads = perhaps if blocks_others else max(in_a_short_proof, all_but_surely)
        needed = spreads * math.sqrt(2) * noise.deviation
        return bool(members[0].half) or sum(member.gain for member in members) > together.min_gain + needed

    def rules_for(self, size: int, rules: Rules) -> Rules:
        """The rules that prove a set. Each failure in a row raises the bar, so that luck gets no endless tries."""
        tries = self._failed_proofs + 1
        share = 1 / (tries * (tries + 1))  # these add up to 1
        return replace(
            rules,
            min_gain=size * rules.min_gain,
            max_samples=max(rules.max_samples, rules.set_samples),
            false_alarm=_FALSE_SETS * share / _LOOKS,
        )

    def settle(self, numbers: Sequence[int], result: SetResult) -> None:
        """Take in how the trial of a set ended. Each trial brings its changes nearer to being kept or dropped."""
        if result is not SetResult.REFUSED:
            self._failed_proofs = 0 if result is SetResult.KEPT else self._failed_proofs + 1
        members = {number: self.held.pop(number) for number in numbers if number in self.held}
        if result is SetResult.UNPROVEN:
            for number, member in members.items():
                if not member.has_missed:
                    self.held[number] = NearMiss(member.gain / 2, has_missed=True)
        elif result in (SetResult.REFUSED, SetResult.LOST) and len(members) > 1:
            order = list(members)
            for half in (order[: len(order) // 2], order[len(order) // 2 :]):
                self.held |= {number: replace(members[number], half=half[0]) for number in half}


def _sober(gain: Interval) -> float:
    """The gain less about one standard error, since the runs that picked a change flatter it."""
    return (gain.value + gain.low) / 2
