"""Choosing the route for an attempt, within the routes' limits, and resting one whose provider fails."""

from datetime import datetime, timedelta

from control.models import Attempt, Mission, Route
from control.models.missions import LIVE
from runs.agents.budget import Caps
from runs.agents.settings import AgentSettings
from runs.attempt.back_off import retry_at
from runs.attempt.budget_share import Funds
from runs.card.records.packet import End, Kind, Packet, Report
from runs.card.settings.definition import Definition, RoleSettings

_BUDGET_PERIOD = timedelta(days=1)


def possible_agents(definition: Definition) -> list[AgentSettings]:
    """Every agent that may work on a mission: each role's own, or one for each route of its tier."""
    agents: list[AgentSettings] = []
    for role in definition.roles.values():
        if role.tier:
            agents += [_agent_on(route, role) for route in Route.objects.filter(tier=role.tier)]
        else:
            agents.append(role)
    return agents


def draw(attempt: Attempt, packet: Packet, mission: Mission, now: datetime) -> bool:
    """Put a route's agent and allowance into the packet. False if no route of its tier has room now."""
    for route in _in_order_of_preference(attempt, mission, now):
        agent = _agent_on(route, mission.definition.roles[attempt.role])
        caps = _allowance_on(route, agent, now)
        if caps is not None:
            packet.route = route.name
            packet.agent = agent
            packet.budgets.tighten(caps)
            packet.budgets.stand_in = route.budget.stand_in(packet.budgets.stand_in)
            return True
    return False


def take_report(name: str, report: Report, now: datetime) -> None:
    """Rest the route, or switch it off, if its provider failed the attempt. The caller has a transaction open."""
    route = Route.objects.select_for_update().filter(name=name).first()
    if route is None:
        return
    if report.failure:
        route.reason = report.notes
        if until := retry_at(report.failure, report.resets_at, route.failures + 1, now):
            route.failures += 1
            route.resting_until = until
        else:
            route.enabled = False
    elif report.end not in (End.LOST, End.STOPPED):
        route.failures = 0
    route.save()


def _agent_on(route: Route, role: RoleSettings) -> AgentSettings:
    return route.serving(role.keys_over_a_route())


def _in_order_of_preference(attempt: Attempt, mission: Mission, now: datetime) -> list[Route]:
    """The routes that are up. An auditor would rather not be the one who did the work, nor one who has passed it."""
    routes = Route.objects.filter(tier=attempt.tier, enabled=True).exclude(resting_until__gt=now)
    if attempt.kind != Kind.REVIEW:
        return list(routes)
    earlier = mission.attempts.filter(card=attempt.card_id)
    workers = set(earlier.filter(kind=Kind.WORK).values_list("route", flat=True))
    others = set(earlier.filter(outcome=End.COMPLETE).values_list("route", flat=True))
    return sorted(routes, key=lambda route: (route.name in workers, route.name in others))


def _allowance_on(route: Route, agent: AgentSettings, now: datetime) -> Caps | None:
    """What one more attempt may spend, or None if there can't be one now."""
    attempts = Attempt.objects.filter(route=route.name)
    wanted = Attempt.objects.queued().filter(tier=route.tier, mission__status__in=LIVE).count()
    if route.max_at_once is not None:
        wanted = min(wanted, route.max_at_once - attempts.in_flight().count())
    just_started = attempts.filter(dealt_at__gt=now - timedelta(minutes=1))
    if wanted <= 0 or (route.starts_per_minute is not None and just_started.count() >= route.starts_per_minute):
        return None
    budget = route.budget
    if budget.whole == Caps():
        return budget.each
    recent = attempts.filter(dealt_at__gt=now - _BUDGET_PERIOD)
    funds = Funds(budget.whole, recent.spend().charged, recent.max_charge(), attempts.held())
    room = funds.room_for(wanted, stops_mid_run=agent.stops_mid_run(budget.whole))
    return budget.each & funds.share(room) if room else None
