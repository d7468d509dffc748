"""Which tier is weaker than which, as the roles' lists of tiers say. Decisions only: no clock, file or process."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise

_UNORDERED_ROLES = ("screener",)  # it reads the work of any tier, so its tiers say nothing of the others'


class TierOrder:
    """The order that the roles' ladders give between them. Two tiers that no ladders link have none."""

    def __init__(self, ladders: Mapping[str, Sequence[str]]) -> None:
        self._steps = [
            (lower, higher, role)
            for role, ladder in ladders.items()
            if role not in _UNORDERED_ROLES
            for lower, higher in pairwise(ladder)
        ]

    def above(self, tier: str) -> list[str]:
        """The tiers that are stronger than this one."""
        found = [tier]
        for reached in found:
            next_up = [higher for lower, higher, _ in self._steps if lower == reached and higher not in found]
            found.extend(dict.fromkeys(next_up))
        return found[1:]

    def at_least(self, ladder: Sequence[str], floors: Iterable[str]) -> str:
        """The ladder's first tier, raised until none of `floors` is stronger.

        It is raised to the cheapest of the ladder that is known to match the floor, or else to the floor itself.
        """
        tier = ladder[0]
        for floor in floors:
            if floor in self.above(tier):
                strong_enough = (floor, *self.above(floor))
                tier = next((own for own in ladder if own in strong_enough), floor)
        return tier

    @property
    def contradiction(self) -> str:
        """Where the ladders disagree, in words. Empty if they don't."""
        in_a_circle = [(lower, higher, role) for lower, higher, role in self._steps if lower in self.above(higher)]
        return ", ".join(f"roles.{role}.tiers has {lower} before {higher}" for lower, higher, role in in_a_circle)
