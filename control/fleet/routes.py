"""Choosing the route for an attempt, within the routes' limits, and resting one whose provider fails."""

from datetime import datetime, timedelta

from django.db.models import QuerySet

from control.fleet import conversations, waits
from control.fleet.allowances import Allowances
from control.models import Attempt, Inquiry, Mission, Route
from runs.agents.settings import AgentSettings
from runs.attempt.back_off import ProviderFailures, next_try, was_paid
from runs.card.records.packet import End, Kind, Packet, Report
from runs.card.settings.definition import Definition, RoleSettings


def possible_agents(definition: Definition) -> list[AgentSettings]:
    """Every agent that may work on a mission: each role's own, or one for each route of its tiers."""
    agents: list[AgentSettings] = []
    for name, role in definition.roles.items():
        if tiers := definition.tiers_open_to(name):
            agents += [_agent_on(route, role) for route in Route.objects.filter(tier__in=tiers)]
        else:
            agents.append(role)
    return agents


def draw(attempt: Attempt, packet: Packet, mission: Mission, allowances: Allowances, now: datetime) -> bool:
    """Put a route's agent and allowance into the packet. False if no route of its tier has room now."""
    for route in conversations.own_route_first(_in_order_of_preference(attempt, mission, now), packet):
        agent = _agent_on(route, mission.definition.roles[attempt.role])
        if not limit_reached(route, now) and allowances.grant_from_route(route, agent, packet.budgets):
            packet.route = route.name
            packet.agent = agent
            packet.budgets.pacing = route.pacing(attempt.pk)
            packet.budgets.limit_to(route.budget.each)
            packet.budgets.stand_in = route.budget.stand_in(packet.budgets.stand_in)
            return True
    return False


def wait_for(tier: str, allowances: Allowances, now: datetime) -> waits.QueueWait:
    """Why `draw` has found no route of this tier."""
    of_each = [
        waits.of_a_route(route, now, limit=limit_reached(route, now), spent=allowances.reached_by(route))
        for route in Route.objects.filter(tier=tier)
    ]
    return waits.for_a_route(tier, of_each)


def places_left(route: Route, wanted: int, now: datetime) -> int:
    """How many of so many attempts can start now, within the route's `max_at_once` and `starts_per_minute`."""
    return max(min([wanted, *_places_by_limit(route, now).values()]), 0)


def up(now: datetime) -> QuerySet[Route]:
    """The routes that are neither switched off nor resting."""
    return Route.objects.filter(enabled=True).exclude(resting_until__gt=now)


def take_report(name: str, report: Report, now: datetime, began_at: datetime | None = None) -> None:
    """Rest the route, or switch it off, if its provider failed the attempt. The caller has a transaction open."""
    row = Route.objects.filter(name=name)
    if not report.failure:  # every mission shares the row, so it is locked only if there is something to change
        row = row.exclude(**Route.failure_columns(ProviderFailures()))
    route = row.select_for_update().first()
    if route is None or not route.enabled:
        return
    if report.failure:
        failures = route.provider_failures.plus_one(was_paid=was_paid(report.spend), began_at=began_at or now, now=now)
        until = next_try(report.failure, report.resets_at, failures, now)
        row.update(
            enabled=until is not None, resting_until=until, reason=report.notes, **Route.failure_columns(failures)
        )
    elif report.end not in (End.LOST, End.STOPPED, End.BAD_CHECKS):
        row.update(**Route.failure_columns(ProviderFailures()))


def _agent_on(route: Route, role: RoleSettings) -> AgentSettings:
    return route.serving(role.keys_over_a_route())


def _in_order_of_preference(attempt: Attempt, mission: Mission, now: datetime) -> list[Route]:
    """The routes that are up. A reader would rather not be the one who did the work, nor one who has passed it."""
    routes = up(now).filter(tier=attempt.tier)
    if attempt.kind not in (Kind.REVIEW, Kind.SCREEN):
        return list(routes)
    earlier = mission.attempts.filter(card=attempt.card_id)
    workers = set(earlier.filter(kind=Kind.WORK).values_list("route", flat=True))
    others = set(earlier.filter(outcome=End.COMPLETE).values_list("route", flat=True))
    return sorted(routes, key=lambda route: (route.name in workers, route.name in others))


def limit_reached(route: Route, now: datetime) -> str:
    """The route's `max_at_once` or `starts_per_minute`, in words, if one more attempt would pass it."""
    return next((limit for limit, places in _places_by_limit(route, now).items() if places <= 0), "")


def _places_by_limit(route: Route, now: datetime) -> dict[str, int]:
    """How many more attempts each of the route's limits lets start now."""
    attempts = Attempt.objects.filter(route=route.name)
    inquiries = Inquiry.objects.filter(route=route.name)
    places = {}
    if route.max_at_once is not None:
        at_work = attempts.in_flight().count() + attempts.lent_a_route().count() + inquiries.at_work().count()
        places[f"{route.max_at_once} at once"] = route.max_at_once - at_work
    if route.starts_per_minute is not None:
        just_started = sum(
            rows.filter(dealt_at__gt=now - timedelta(minutes=1)).count() for rows in (attempts, inquiries)
        )
        places[f"{route.starts_per_minute} a minute"] = route.starts_per_minute - just_started
    return places
