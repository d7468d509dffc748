"""What was spent in a span of time. An agent's cost counts when it ends, so two spans never share one."""

from collections import defaultdict
from datetime import datetime

from django.db.models import Count, Q, QuerySet, Sum

from control.models import Attempt, Inquiry, RemovedSpend
from control.models.attempts import ITERATION
from control.services.morning.entries import Cost, Run, kind_of

_RAN_AN_AGENT = Q(kind=ITERATION) | ~Q(role="")


class Costs:
    def __init__(self, since: datetime, until: datetime) -> None:
        self._by_run: defaultdict[tuple[str, int], Cost] = defaultdict(Cost)
        span = {"ended_at__gt": since, "ended_at__lte": until}
        attempts = Attempt.objects.filter(**span).order_by()
        self._add(attempts, attempts.filter(_RAN_AN_AGENT, usd=None), attempts.estimated())
        inquiries = Inquiry.objects.filter(**span).order_by()
        self._add(inquiries, inquiries.none(), inquiries.filter(cost_basis="estimated"))
        removed = RemovedSpend.objects.filter(started_at__gt=since, started_at__lte=until).spend()
        self.total = Cost(removed.usage.usd, removed.cost_basis == "estimated")
        for cost in self._by_run.values():
            self.total.add(cost)

    def of(self, run: Run) -> Cost | None:
        """None if no agent of its ended in this time."""
        cost = self._by_run.get((kind_of(run), run.pk))
        return None if cost == Cost() else cost

    def _add(self, *rows: QuerySet[Attempt] | QuerySet[Inquiry]) -> None:
        """Takes all of them, those with no cost, and those with an estimated one."""
        every, unpriced, estimated = (each.values_list("experiment", "mission") for each in rows)
        for experiment, mission, usd in every.annotate(Sum("usd")):
            self._cost(experiment, mission).add(Cost(usd))
        for experiment, mission, count in unpriced.annotate(count=Count("*")):
            self._cost(experiment, mission).unpriced += count
        for experiment, mission in estimated.distinct():
            self._cost(experiment, mission).is_estimated = True

    def _cost(self, experiment: int | None, mission: int | None) -> Cost:
        return self._by_run[("experiment", experiment) if experiment else ("mission", mission or 0)]


def spent_at_work() -> float:
    """What the agents that are at work on cards have spent so far."""
    return float(Attempt.objects.in_flight().aggregate(total=Sum("usd", default=0))["total"])
