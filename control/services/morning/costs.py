"""What was spent in a span of time. An agent's cost counts when it ends, so two spans never share one."""

from collections import defaultdict
from collections.abc import Collection
from datetime import datetime

from django.db.models import Count, Q, Sum

from control.models import Attempt, Experiment, Inquiry, Mission, RemovedSpend
from control.models.attempt_queries import ITERATION
from control.services.morning.entries import Cost
from control.services.morning.run_rows import RunKey

_REPORTED_NO_COST = Q(usd=None) & (Q(kind=ITERATION) | ~Q(role=""))  # the others run no agent
# An index holds all the columns that these read, so the wide rows stay unread.
_SUMS = {
    "dollars": Sum("usd"),
    "estimated": Count("ended_at", filter=Q(cost_basis="estimated")),
    "unpriced": Count("ended_at", filter=_REPORTED_NO_COST),
}


class Costs:
    def __init__(self, since: datetime, until: datetime) -> None:
        span = {"ended_at__gt": since, "ended_at__lte": until}
        self._attempts = Attempt.objects.filter(**span).order_by()
        inquiries = Inquiry.objects.filter(**span).values_list("experiment", "mission", "usd", "cost_basis")
        self._inquiries = [(_key(*run), Cost(usd, basis == "estimated")) for *run, usd, basis in inquiries]
        sums = self._attempts.aggregate(**_SUMS)
        self.total = Cost(sums["dollars"], sums["estimated"] > 0, sums["unpriced"])
        for _, cost in self._inquiries:
            self.total.add(cost)
        removed = RemovedSpend.objects.filter(started_at__gt=since, started_at__lte=until)
        for basis, usd in removed.values_list("cost_basis").annotate(Sum("usd")):
            self.total.add(Cost(usd, basis == "estimated"))

    def of(self, runs: Collection[RunKey]) -> dict[RunKey, Cost]:
        """A run is left out if no agent of its ended in this time."""
        if not runs:
            return {}
        experiments, missions = ([pk for kind, pk in runs if kind is model] for model in (Experiment, Mission))
        theirs = self._attempts.filter(Q(experiment__in=experiments) | Q(mission__in=missions))
        costs: defaultdict[RunKey, Cost] = defaultdict(Cost)
        for *run, usd, estimated, unpriced in theirs.values_list("experiment", "mission").annotate(**_SUMS):
            costs[_key(*run)].add(Cost(usd, estimated > 0, unpriced))
        for key, cost in self._inquiries:
            costs[key].add(cost)
        return {key: cost for key, cost in costs.items() if cost != Cost()}


def spent_at_work() -> float:
    """What the agents that are at work on cards have spent so far."""
    return float(Attempt.objects.in_flight().aggregate(total=Sum("usd", default=0))["total"])


def _key(experiment: int | None, mission: int | None) -> RunKey:
    return (Experiment, experiment) if experiment else (Mission, mission or 0)
