"""Sharing a budget among attempts that run at the same time. Decisions only: no clock, file or process."""

from collections.abc import Sequence
from dataclasses import dataclass

from runs.agents.budget import Caps
from runs.agents.usage import Charge


@dataclass(frozen=True)
class Funds:
    """The budget of an experiment, a mission or a route. Its allowances never add up to more than is left."""

    cap: Caps
    spent: Charge
    max_charge: Charge  # the most that one attempt has cost
    held: Sequence[Charge] = ()  # for each attempt in flight, what it may still spend

    def room_for(self, wanted: int, *, stops_mid_run: bool) -> int:
        """How many of `wanted` attempts may start now. `stops_mid_run`: their agents can be held to a share."""
        if self.cap.reached(self._committed):
            return 0
        free = self.cap.less(self._committed)
        alone = 0 if self.held else 1
        bounds = [wanted]
        for amount, cost in ((free.usd, self.max_charge.usd), (free.tokens, self.max_charge.tokens)):
            if amount is not None and cost:
                # What is too little for a whole attempt still goes to one, once no other is in flight.
                bounds.append(max(int(round(amount / cost, 6)), alone))
            elif amount is not None and not stops_mid_run:
                bounds.append(alone)  # one attempt shows first what one costs
        return min(bounds)

    def share(self, attempts: int) -> Caps:
        """What each of so many attempts that start now may spend."""
        return self.cap.less(self._committed, shared_by=attempts)

    @property
    def _committed(self) -> Charge:
        return sum(self.held, self.spent)


def unspent(allowance: Caps, charged: Charge) -> Charge:
    """The part of a budget that an attempt in flight holds."""
    left = allowance.less(charged)
    return Charge(usd=left.usd or 0, tokens=left.tokens or 0)
