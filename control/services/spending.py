"""What was spent and what was gained, by run, route and day."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, date, timedelta
from typing import Any, NamedTuple

from django.db.models import Count, OuterRef, Q, QuerySet, Subquery, Sum
from django.db.models.functions import Coalesce, TruncDate
from pydantic import BaseModel, Field

from control.models import Attempt, Experiment, Inquiry, Mission, RemovedSpend, TaskCard
from control.models.attempt_queries import COMBINATION
from control.models.cards import CardState
from control.services.search import Id
from control.services.tier_spending import Success, by_tier
from runs.agents.usage import CostBasis, basis_of
from runs.card.records.packet import Kind
from runs.experiment.records.state import Outcome
from runs.scoring.scores import gain

_OWN_AGENTS = "Missions' own agents"
_REMOVED = "Removed runs"


class SpendQuery(BaseModel):
    days: int = Field(30, ge=1, le=366, description="Up to and with today, in UTC.")
    project: Id | None = None
    experiment: Id | None = None
    mission: Id | None = None


@dataclass
class Sums:
    name: str
    experiment_id: int | None = None
    mission_id: int | None = None
    attempts: int = 0
    priced: int = 0  # the attempts whose cost is known
    usd: float | None = None
    kept: int = 0
    gain: float | None = None  # in shares of each experiment's baseline
    estimated: int = 0  # the attempts whose cost is an estimate
    is_partly_estimated: bool = False  # by a cost that is no attempt's

    @property
    def cost_basis(self) -> CostBasis:
        return basis_of(self.usd, is_estimated=self.estimated > 0 or self.is_partly_estimated)

    @property
    def ran_an_agent(self) -> bool:
        """If not, it has no cost, which is not an unknown one."""
        return self.attempts > 0 or self.usd is not None

    @property
    def usd_per_kept(self) -> float | None:
        return self.usd / self.kept if self.kept and self.usd is not None else None

    def add(self, other: "Sums") -> None:
        self.attempts += other.attempts
        self.priced += other.priced
        self.estimated += other.estimated
        self.is_partly_estimated |= other.is_partly_estimated
        self.kept += other.kept
        self.usd = self.usd if other.usd is None else (self.usd or 0) + other.usd
        self.gain = self.gain if other.gain is None else (self.gain or 0) + other.gain


@dataclass
class Spending:
    total: Sums
    days: list[Sums]
    runs: list[Sums] = field(default_factory=list)
    routes: list[Sums] = field(default_factory=list)
    tiers: list[Success] = field(default_factory=list)


class _Place(NamedTuple):
    day: date
    experiment: int | None
    mission: int | None
    route: str


_Kept = tuple[_Place, int, float | None]  # how many, and their gain


class _Yardstick(NamedTuple):
    name: str
    agent: str
    baseline: float | None
    direction: str
    headline: dict[str, Any] | None

    def gain_by(self, number: int, best: float | None) -> float | None:
        """The share gained up to and with a merged record. None if that adds nothing to the run's gain."""
        if self.headline is None:  # a row from an earlier release
            return gain(self.baseline, best, self.direction)
        share: float | None = self.headline.get("so_far", {}).get(str(number))
        return share


def report(query: SpendQuery, today: date) -> Spending:
    """Runs and routes come dearest first."""
    first = today - timedelta(query.days - 1)
    scope = {} if query.project is None else {"project": query.project}
    about = Experiment.objects.filter(**scope).values_list(
        "pk", "name", "settings__agent", "baseline_score", "direction", "settings__headline"
    )
    experiments = {
        pk: _Yardstick(name, str(agent or "Unknown"), base, way, headline)
        for pk, name, agent, base, way, headline in about
    }
    missions = dict(Mission.objects.filter(**scope).values_list("pk", "title"))
    one_run = Q(**query.model_dump(include={"experiment", "mission"}, exclude_none=True))

    days = {day: Sums(day.isoformat()) for day in (first + timedelta(n) for n in range(query.days))}
    runs: dict[tuple[int | None, int | None], Sums] = {}
    routes: dict[str, Sums] = {}
    for place, sums in _places(one_run, first, today, experiments).items():
        experiment = experiments.get(place.experiment or 0)
        if place.day in days and (experiment or place.mission in missions):
            name = experiment.name if experiment else missions[place.mission or 0]
            route = place.route or (experiment.agent if experiment else _OWN_AGENTS)
            days[place.day].add(sums)
            runs.setdefault(place[1:3], Sums(name, *place[1:3])).add(sums)
            routes.setdefault(route, Sums(route)).add(sums)
    for day, route, sums in _removed(query, first, today):
        days[day].add(sums)
        runs.setdefault((None, None), Sums(_REMOVED)).add(sums)
        routes.setdefault(route, Sums(route)).add(sums)
    total = Sums("total")
    for sums in days.values():
        total.add(sums)
    in_scope = Attempt.objects.filter(one_run, day__range=(first, today))
    if query.project is not None:
        in_scope = in_scope.filter(mission__project=query.project)
    return Spending(
        total, list(days.values()), _dearest_first(runs.values()), _dearest_first(routes.values()), by_tier(in_scope)
    )


def _removed(query: SpendQuery, first: date, last: date) -> Iterator[tuple[date, str, Sums]]:
    """What runs that have been removed spent, by day and route."""
    if query.experiment is not None or query.mission is not None:
        return
    rows = RemovedSpend.objects.filter(day__range=(first, last))
    if query.project is not None:
        rows = rows.filter(project=query.project)
    grouped = rows.values_list("day", "route", "agent", "attempts", "cost_basis")
    for day, route, agent, attempts, basis, count, usd in grouped.annotate(Count("pk"), Sum("usd")):
        sums = Sums("", attempts=attempts * count, usd=usd, is_partly_estimated=basis == "estimated")
        sums.priced = 0 if usd is None else sums.attempts
        yield day, route or agent or _OWN_AGENTS, sums


def _dearest_first(sums: Iterable[Sums]) -> list[Sums]:
    return sorted(sums, key=lambda each: (-(each.usd or 0), -each.attempts, each.name))


def _places(one_run: Q, first: date, last: date, experiments: dict[int, _Yardstick]) -> dict[_Place, Sums]:
    attempts = Attempt.objects.filter(one_run).order_by()
    grouped = attempts.filter(day__range=(first, last)).values_list(*_Place._fields)
    places: dict[_Place, Sums] = defaultdict(lambda: Sums(""))
    for row in grouped.annotate(tried=Count("*"), priced=Count("usd"), spent=Sum("usd")):
        places[_Place(*row[:4])] = Sums("", attempts=row[4], priced=row[5], usd=row[6])
    for row in grouped.filter(cost_basis="estimated").annotate(estimated=Count("*")):
        places[_Place(*row[:4])].estimated = row[4]
    for place, kept, share in (*_merged(attempts, experiments), *_landed(attempts)):
        sums = places[place]
        sums.kept += kept
        if share is not None:
            sums.gain = (sums.gain or 0) + share
    for place, correction in _combinations(attempts.filter(day__range=(first, last))):
        places[place].add(correction)
    for place, correction in _without_an_agent(attempts.filter(day__range=(first, last))):
        places[place].add(correction)
    for place, cost in _inquiries(one_run, first, last):
        places[place].add(cost)
    nothing = Sums("")
    return {place: sums for place, sums in places.items() if sums != nothing}


def _without_an_agent(attempts: QuerySet[Attempt]) -> Iterator[tuple[_Place, Sums]]:
    """Corrections to the sums of rows: a mission's landings, merges and scripts run no agent, and cost nothing."""
    # With `usd` in the filter, the index of costs would be read, for all time.
    free = attempts.filter(mission__isnull=False, route="", role="")
    for row in free.values_list(*_Place._fields).annotate(free=Count("*") - Count("usd")):
        yield _Place(*row[:4]), Sums("", attempts=-row[4])


def _inquiries(one_run: Q, first: date, last: date) -> Iterator[tuple[_Place, Sums]]:
    """Questions to agents add to what was spent, and are no attempts."""
    priced = Inquiry.objects.filter(one_run).exclude(usd=None).annotate(day=TruncDate("dealt_at", tzinfo=UTC))
    for row in priced.filter(day__gte=first, day__lte=last).values_list(*_Place._fields, "usd", "cost_basis"):
        yield _Place(*row[:4]), Sums("", usd=row[4], is_partly_estimated=row[5] == "estimated")


def _merged(attempts: QuerySet[Attempt], experiments: dict[int, _Yardstick]) -> Iterator[_Kept]:
    """Each record gains what it adds to those before it, so this goes back past the first day."""
    merged = attempts.filter(outcome=Outcome.MERGED).values_list(*_Place._fields, "number", "best_so_far")
    so_far: dict[int, float] = {}
    for row in merged.order_by("day", "ended_at", "number"):
        of = experiments.get(row[1])
        share = of.gain_by(*row[4:]) if of else None
        yield _Place(*row[:4]), 1, None if share is None else share - so_far.get(row[1], 0)
        if share is not None:
            so_far[row[1]] = share


def _combinations(attempts: QuerySet[Attempt]) -> Iterator[tuple[_Place, Sums]]:
    """Corrections to the sums of rows: a combination is no attempt, and keeps as many changes as it holds."""
    for row in attempts.filter(kind=COMBINATION).values_list(*_Place._fields, "usd", "outcome", "includes"):
        usd, outcome, includes = row[4:]
        kept = len(includes) - 1 if outcome == Outcome.MERGED else 0
        yield _Place(*row[:4]), Sums("", attempts=-1, priced=0 if usd is None else -1, kept=kept)


def _landed(attempts: QuerySet[Attempt]) -> Iterator[_Kept]:
    """A card counts on the day and the route of its last work: an agent's, if it had one."""
    works = Attempt.objects.filter(card=OuterRef("pk"), kind=Kind.WORK).order_by("-pk").values("pk")
    last_work = Coalesce(Subquery(works.exclude(role="")[:1]), Subquery(works[:1]))
    last = TaskCard.objects.filter(state=CardState.DONE).exclude(commit="").values(last=last_work)
    for row in attempts.filter(pk__in=last).values_list(*_Place._fields).annotate(kept=Count("*")):
        yield _Place(*row[:4]), row[4], None
