"""How often each tier and each route lands the cards that it works on, and what a landed card costs there."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from django.db.models import Count, Max, Q, QuerySet, Sum

from control.models import Attempt, TaskCard
from control.models.cards import ABANDONED, CardState
from control.models.progress import Progress
from runs.agents.usage import CostBasis, basis_of
from runs.card.records.packet import End, Kind

# These say nothing of the agent. Empty is for an attempt that is yet to end.
_NO_VERDICT = ("", End.PROVIDER, End.LOST, End.STOPPED, End.BAD_CHECKS, End.BASE_RED)
_HAS_A_VERDICT = ~Q(outcome__in=_NO_VERDICT) & ~Q(evidence__has_key="blameless")


@dataclass
class Success:
    """The work of one tier, or of one of its routes."""

    name: str
    cards: int = 0  # that it landed or fell short on. One that it landed a part of, and gave up the rest of, is two
    landed: int = 0
    usd: float | None = None  # of all its work
    cost_basis: CostBasis = "unknown"
    unpriced: int = 0  # attempts that came to a verdict, and whose cost is unknown
    routes: list["Success"] = field(default_factory=list)  # of a tier

    @property
    def success_rate(self) -> float | None:
        return self.landed / self.cards if self.cards else None

    @property
    def usd_per_landed(self) -> float | None:
        return self.usd / self.landed if self.landed and self.usd is not None else None


class _Stint(NamedTuple):
    """One route's attempts on one lane of one card."""

    card: int
    state: str  # the card's
    commit: str  # that landed the card
    lane: str
    tier: str
    route: str
    usd: float | None
    estimated: int
    unpriced: int
    last: int | None  # the id of its last attempt that came to a verdict
    last_complete: int | None


class _Verdicts(NamedTuple):
    has_landed: dict[_Stint, bool]  # without one whose card is still in its hands, or had nothing to land
    gave_up_a_step: set[_Stint]


def by_tier(attempts: QuerySet[Attempt]) -> list[Success]:
    """The figures of these attempts' work, each tier with its routes. The cheapest for a card comes first."""
    work = attempts.filter(kind=Kind.WORK).exclude(tier="").exclude(route="").order_by()
    stints = _stints(work)
    progresses = _progresses(work)
    has_landed = _whole_cards(stints, {pk: progress.winner for pk, progress in progresses.items()})
    of_steps = _steps(stints, work, {pk: progress for pk, progress in progresses.items() if progress.finished_steps})
    verdicts = _Verdicts(has_landed | of_steps.has_landed, of_steps.gave_up_a_step)
    tiers = []
    for name, of_tier in _grouped(stints, lambda stint: stint.tier).items():
        tier = _success(name, of_tier, verdicts)
        routes = _grouped(of_tier, lambda stint: stint.route)
        tier.routes = _cheapest_first(_success(route, own, verdicts) for route, own in routes.items())
        tiers.append(tier)
    return _cheapest_first(tiers)


def _stints(work: QuerySet[Attempt]) -> list[_Stint]:
    rows = work.values_list("card", "card__state", "card__commit", "lane", "tier", "route").annotate(
        spent=Sum("usd"),
        estimated=Count("pk", filter=Q(cost_basis="estimated")),
        unpriced=Count("pk", filter=_HAS_A_VERDICT & Q(usd=None)),
        last=Max("pk", filter=_HAS_A_VERDICT),
        last_complete=Max("pk", filter=Q(outcome=End.COMPLETE)),
    )
    return [_Stint(*row) for row in rows]


def _progresses(work: QuerySet[Attempt]) -> dict[int, Progress]:
    """Of the cards whose last work need not be the work that lands: those with lanes, tries or steps."""
    with_lanes = Q(state=CardState.DONE, pk__in=work.exclude(lane="").values("card"))
    with_steps = Q(steps_done__gt=0, pk__in=work.values("card"))
    cards = TaskCard.objects.filter(with_lanes | with_steps)
    return {pk: Progress.parse(progress) for pk, progress in cards.order_by().values_list("pk", "progress")}


def _steps(stints: list[_Stint], work: QuerySet[Attempt], progresses: dict[int, Progress]) -> _Verdicts:
    """Each step is judged apart, for the route that worked on it last."""
    by_route = {(stint.card, stint.tier, stint.route): stint for stint in stints if stint.card in progresses}
    turns: dict[int, list[tuple[int, _Stint]]] = defaultdict(list)
    judged = work.filter(_HAS_A_VERDICT, card__steps_done__gt=0) if progresses else work.none()
    for pk, card, tier, route in judged.order_by("-pk").values_list("pk", "card", "tier", "route"):
        if stint := by_route.get((card, tier, route)):
            turns[card].append((pk, stint))

    def last_at_work(card: int, attempt: int) -> _Stint | None:
        """That attempt may be the reading of what a crash left, or from before the period."""
        return next((stint for pk, stint in turns[card] if pk <= attempt), None)

    verdicts = _Verdicts({}, set())
    for stint in by_route.values():
        progress = progresses[stint.card]
        if stint.state == CardState.DONE and stint.commit and stint.last:
            verdicts.has_landed[stint] = any(last_at_work(stint.card, pk) == stint for pk in progress.step_makers)
        if progress.failed_step and last_at_work(stint.card, progress.failed_step.attempt or 0) == stint:
            verdicts.gave_up_a_step.add(stint)
    return verdicts


def _whole_cards(stints: list[_Stint], winners: dict[int, int | None]) -> dict[_Stint, bool]:
    """Whether each landed its card. One whose card is still in its hands, or had nothing to land, is left out."""
    verdicts: dict[_Stint, bool] = {}
    for of_card in _grouped([stint for stint in stints if stint.last], lambda stint: str(stint.card)).values():
        card = of_card[0]
        in_hand = _in_hand(of_card)
        verdicts |= {stint: False for stint in of_card if stint not in in_hand or card.state in ABANDONED}
        if card.state == CardState.DONE and card.commit:
            winners_stint = [stint for stint in in_hand if stint.last == winners.get(card.card)]
            complete = [stint for stint in in_hand if stint.last == stint.last_complete]
            verdicts |= {stint: stint in (winners_stint or complete or in_hand) for stint in in_hand}
    return verdicts


def _in_hand(of_card: list[_Stint]) -> list[_Stint]:
    """Those that had the card last: one for the whole card, or else one for each lane."""
    in_order = sorted(of_card, key=lambda stint: stint.last or 0)
    if not in_order[-1].lane:
        return in_order[-1:]
    return list({stint.lane: stint for stint in in_order if stint.lane}.values())


def _success(name: str, stints: list[_Stint], verdicts: _Verdicts) -> Success:
    known = [stint.usd for stint in stints if stint.usd is not None]
    usd = sum(known) if known else None
    landed = {stint.card for stint in stints if verdicts.has_landed.get(stint)}
    missed = {stint.card for stint in stints if stint in verdicts.has_landed} - landed
    missed |= {stint.card for stint in stints if stint in verdicts.gave_up_a_step}
    return Success(
        name,
        cards=len(landed) + len(missed),
        landed=len(landed),
        usd=usd,
        cost_basis=basis_of(usd, is_estimated=any(stint.estimated for stint in stints)),
        unpriced=sum(stint.unpriced for stint in stints),
    )


def _grouped(stints: list[_Stint], key: Callable[[_Stint], str]) -> dict[str, list[_Stint]]:
    groups = defaultdict(list)
    for stint in stints:
        groups[key(stint)].append(stint)
    return groups


def _cheapest_first(rows: Iterable[Success]) -> list[Success]:
    return sorted(rows, key=lambda row: ((row.usd or 0) / max(row.cards, 1), row.name))
