"""Giving an attempt its share of its mission's budget and of its route's, at the moment that it gets a worker.

An attempt that is still queued holds nothing, so one that can't start keeps no other from the budget.
"""

from collections.abc import Callable
from datetime import datetime, timedelta
from functools import cached_property

from control.models import Attempt, Inquiry, Mission, Route
from control.models.cards import SETTLED
from control.models.totals import total_spend
from runs.agents.budget import Caps
from runs.agents.settings import AgentSettings
from runs.attempt.budget_share import Funds
from runs.card.records.packet import Budgets, Kind

_ROUTES_PERIOD = timedelta(days=1)


class Allowances:
    """The budgets during one pass over the queue. `find_startable` lists the agents that only a budget could hold up.

    Where more work may come, a share is kept back for it, so that the first attempt doesn't make all others wait.
    """

    def __init__(self, find_startable: Callable[[], list[Attempt]], now: datetime) -> None:
        self._find_startable = find_startable
        self._now = now
        self._started: set[int] = set()
        self._funds: dict[Mission | Route, Funds] = {}

    def grant_from_mission(self, mission: Mission, agent: AgentSettings, budgets: Budgets) -> bool:
        """Lower the agent's caps to its share of the mission's budget. False if it must wait for one."""
        if mission.definition.limits.whole == Caps():
            return True
        if mission not in self._funds:
            cap = mission.definition.limits.whole.times(mission.load_state().grants)
            self._funds[mission] = _read_funds(cap, {"mission": mission})
        funds = self._funds[mission]
        stops_mid_run = agent.stops_mid_run(funds.cap)
        if not funds.room_for(1, stops_mid_run=stops_mid_run):
            return False
        wanted = self._count_startable(lambda attempt: attempt.mission_id == mission.pk)
        if wanted + len(funds.held) < mission.definition.limits.max_parallel and _has_idle_cards(mission):
            wanted += 1
        budgets.limit_to_share(funds.share(funds.room_for(wanted, stops_mid_run=stops_mid_run)))
        budgets.stand_in |= funds.max_charge
        return True

    def grant_from_route(self, route: Route, agent: AgentSettings, budgets: Budgets) -> bool:
        """Lower the agent's caps to its share of the route's budget. False if it must wait for one."""
        if route.budget.whole == Caps():
            return True
        funds = self.funds_of(route)
        wanted = self._count_startable(lambda attempt: attempt.tier == route.tier) + 1
        if route.max_at_once is not None:
            wanted = min(wanted, route.max_at_once - len(funds.held))
        room = funds.room_for(wanted, stops_mid_run=agent.stops_mid_run(funds.cap))
        if room <= 0:
            return False
        if room > 1 or funds.held:
            budgets.limit_to_share(funds.share(room))
        else:  # a card that can't do with all that is left is charged, or it would be started anew every day
            budgets.limit_to(funds.share(room))
        budgets.stand_in |= funds.max_charge
        return True

    def reached_by(self, route: Route) -> str | None:
        """The cap that the route has come to, in words."""
        cap = route.budget.whole
        return None if cap == Caps() else cap.reached(self.funds_of(route).spent)

    def note_started(self, attempt: Attempt) -> None:
        """The attempt now holds its shares."""
        self._started.add(attempt.pk)
        self._funds.clear()

    def funds_of(self, route: Route) -> Funds:
        if route not in self._funds:
            since = self._now - _ROUTES_PERIOD
            self._funds[route] = _read_funds(route.budget.whole, {"route": route.name}, dealt_at__gt=since)
        return self._funds[route]

    @cached_property
    def _startable(self) -> list[Attempt]:
        return self._find_startable()

    def _count_startable(self, draws_on_it: Callable[[Attempt], bool]) -> int:
        waiting = [attempt for attempt in self._startable if attempt.pk not in self._started and draws_on_it(attempt)]
        return max(len(waiting), 1)


def _read_funds(cap: Caps, scope: dict[str, object], **period: datetime) -> Funds:
    """Of the attempts and the inquiries in `scope`. What they have spent counts only within `period`."""
    # What is held is read first: an attempt that ends in between then counts twice, and never not at all.
    held = Attempt.objects.filter(**scope).held() + Inquiry.objects.filter(**scope).held()
    charged = Attempt.objects.filter(**scope, **period)
    max_charge = charged.exclude(kind=Kind.PLAN).max_charge()  # a plan says little of what work will cost
    return Funds(cap, total_spend(**scope, **period).charged, max_charge, held)


def _has_idle_cards(mission: Mission) -> bool:
    """Whether a card that has no attempt now may want one soon."""
    busy = mission.attempts.all().in_flight().exclude(role="").exclude(card=None).values("card")
    return mission.cards.exclude(state__in=SETTLED).exclude(pk__in=busy).exists()
