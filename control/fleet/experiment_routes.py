"""Lending routes to experiments, within the same limits and budgets that hold for missions."""

from dataclasses import asdict
from datetime import datetime

from django.db import transaction

from control.fleet import projector, routes, scheduler
from control.fleet.allowances import Allowances
from control.models import Attempt, Experiment, Route
from runs import stored
from runs.agents.budget import Caps
from runs.agents.usage import Spend
from runs.card.records.packet import End, Report
from runs.experiment.records.routes import DeskReply, RouteTerms, RouteUsed, RouteWanted
from runs.files import lock
from runs.project.settings import RoleSettings


def of_ladder(role: RoleSettings) -> list[RouteTerms]:
    """Every route of the role's tiers, whether or not it is up."""
    return [_terms(route, role) for route in Route.objects.filter(tier__in=role.ladder)]


def look_at_borrowers() -> None:
    """Free the places of this machine's runs that have died. With no server up, nothing else would."""
    borrowers = Experiment.objects.filter(pk__in=Attempt.objects.lent_a_route().values("experiment"))
    for experiment in borrowers.select_related("project"):
        if experiment.home.path.is_dir() and not lock.is_held(experiment.home.lock):
            projector.sync(experiment)


@transaction.atomic
def lend(experiment: Experiment, role: RoleSettings, wanted: RouteWanted, now: datetime) -> DeskReply:
    """Open the rows of the next attempts on the first route that has room, or say what they wait for."""
    scheduler.wait_for_turn()
    experiment.attempts.filter(number__gte=wanted.first, outcome="").delete()  # drawn by a runner that then died
    allowances = Allowances(list, now)
    for route in routes.up(now).filter(tier=wanted.tier):
        terms = _terms(route, role)
        funds = allowances.funds_of(route)
        # One share is kept back, so that an experiment doesn't make all others wait.
        shares = funds.room_for(wanted.most + 1, stops_mid_run=terms.agent.stops_mid_run(funds.cap))
        if attempts := min(wanted.most, shares, routes.places_left(route, wanted.most, now)):
            terms.caps &= funds.share(shares)
            terms.stand_in = route.budget.stand_in(funds.max_charge)
            for number in range(wanted.first, wanted.first + attempts):
                _open_attempt(experiment, number, terms, terms.caps & wanted.caps, now)
            return DeskReply(routes=[terms], attempts=attempts)
    wait = routes.wait_for(wanted.tier, allowances, now)
    return DeskReply(waits_for=wait.words, needs_a_person=wait.needs_a_person)


@transaction.atomic
def take_back(used: RouteUsed, now: datetime) -> None:
    """Rest the route, or switch it off, if its provider failed."""
    report = Report(
        end=End.PROVIDER if used.failure else End.COMPLETE,
        notes=used.notes,
        failure=used.failure,
        resets_at=used.resets_at,
        spend=Spend(charged=used.charged),
    )
    routes.take_report(used.route, report, now, began_at=used.began_at)


def _terms(route: Route, role: RoleSettings) -> RouteTerms:
    agent = stored.restore(RoleSettings, dict(route.serving(role.keys_over_a_route())))
    return RouteTerms(route=route.name, tier=route.tier, agent=agent, caps=route.budget.each, pacing=route.pacing())


def _open_attempt(experiment: Experiment, number: int, terms: RouteTerms, caps: Caps, now: datetime) -> None:
    Attempt.objects.create(
        experiment=experiment,
        number=number,
        worker=projector.worker_of(experiment),
        started_at=now,
        dealt_at=now,
        route=terms.route,
        tier=terms.tier,
        allowance=asdict(caps),
    )
