"""What attempts and inquiries have cost together. An experiment's row has its own sum, from its files."""

from collections.abc import Iterable

from django.db.models import Sum

from control.models.attempts import Attempt
from control.models.inquiries import Inquiry
from control.models.missions import Mission
from control.models.removals import RemovedSpend
from runs.agents.usage import CostBasis, Spend, basis_of


def total_spend(**scope: object) -> Spend:
    """`scope` filters on columns that both have, such as `mission`, `card`, `route` and `dealt_at`."""
    spend = Attempt.objects.filter(**scope).spend().plus(Inquiry.objects.filter(**scope).spend())
    if "route" in scope:  # removing a run gives nothing back to a route
        return spend.plus(RemovedSpend.objects.filter(**scope).spend())
    return spend


def dollars_by_mission(missions: Iterable[Mission]) -> dict[int, tuple[float | None, CostBasis]]:
    """What each mission has spent, and how that is known."""
    totals = Attempt.objects.filter(mission__in=missions).dollars_by_mission()
    priced = Inquiry.objects.filter(mission__in=missions).exclude(usd=None).order_by()
    for pk, basis, usd in priced.values_list("mission", "cost_basis").annotate(Sum("usd")):
        so_far, basis_so_far = totals.get(pk, (None, "unknown"))
        usd += so_far or 0
        totals[pk] = (usd, basis_of(usd, is_estimated="estimated" in (basis, basis_so_far)))
    return totals


def spent_by_route() -> list[tuple[str, float, int]]:
    """Each route's name, with its known dollars and its charged tokens. A run's own agents have an empty name."""
    totals: dict[str, tuple[float, int]] = {}
    for rows in (Attempt.objects.order_by(), Inquiry.objects.order_by(), RemovedSpend.objects.all()):
        for route, usd, tokens in rows.values_list("route").annotate(Sum("usd", default=0), Sum("charged_tokens")):
            usd_so_far, tokens_so_far = totals.get(route, (0, 0))
            totals[route] = (usd_so_far + usd, tokens_so_far + tokens)
    return [(route, *sums) for route, sums in totals.items()]
