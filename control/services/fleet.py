"""Setting up workers and routes."""

from typing import Annotated, Any

from django.db import transaction
from django.utils import timezone
from pydantic import Field

from control.models import Attempt, Mission, Question, Route, User, Worker
from control.models.missions import LIVE
from control.services import audit, permissions
from runs.agents.budget import Budget
from runs.agents.settings import AgentSettings
from runs.attempt.pacing.launch import require_paceable
from runs.card.settings.spec import Name
from runs.errors import ConfigError, ConflictError
from runs.toml_schema import Count, Table, validate_strictly

_Limit = Annotated[int, Field(ge=1, le=10**6)] | None
_RequestLimit = Annotated[Count, Field(ge=1, le=10**6)] | None


class WorkerSettings(Table):
    width: Annotated[int, Field(ge=0, le=1000)] | None = None
    labels: list[Name] | None = None
    mode: Worker.Mode | None = None
    floor_gb: Annotated[float, Field(ge=0)] | None = None
    gap: Annotated[float, Field(ge=0)] | None = None


class RouteLimits(Table):
    max_at_once: _Limit = None
    starts_per_minute: _Limit = None
    requests_per_minute: _RequestLimit = None
    requests_at_once: _RequestLimit = None

    def require_kept_by(self, agent: AgentSettings) -> None:
        """Refuse a limit on requests for an agent that can't be paced."""
        if self.requests_per_minute or self.requests_at_once:
            key = "requests_per_minute" if self.requests_per_minute else "requests_at_once"
            require_paceable(agent, "The route", key)


class RouteSettings(RouteLimits):
    name: Name
    tier: Name
    agent: AgentSettings
    budget: Budget = Field(default_factory=Budget)


def set_worker(worker: Worker, given: dict[str, Any], *, by: User) -> None:
    """Change a worker's settings from its next start on. What is running is left to finish."""
    permissions.require_operator(by)
    changes = validate_strictly(WorkerSettings, given, worker.name).model_dump(mode="json", exclude_none=True)
    Worker.objects.filter(pk=worker.pk).update(**changes)
    audit.record(by, "worker.changed", worker, ", ".join(f"{name} = {value}" for name, value in changes.items()))


def forget_worker(worker: Worker, *, by: User) -> None:
    permissions.require_operator(by)
    if worker.status != "down" or Attempt.objects.in_flight().filter(worker=worker.name).exists():
        raise ConflictError(f"{worker} is up, or its attempts are yet to be dealt again. Drain it first.")
    audit.record(by, "worker.forgotten", worker)
    worker.delete()


def save_route(given: dict[str, Any], *, by: User) -> Route:
    """Add a route, or replace the one of the same name. Either way it is switched on."""
    permissions.require_operator(by)
    name, columns = _checked_route(given)
    with transaction.atomic():
        route, _ = Route.objects.update_or_create(name=name, defaults=columns)
        audit.record(by, "route.saved", route)
    switch_route(route, on=True, by=by)
    return Route.objects.get(pk=route.pk)


def add_route(given: dict[str, Any], *, by: User) -> None:
    """Add a route, unless its name is in use."""
    permissions.require_operator(by)
    name, columns = _checked_route(given)
    with transaction.atomic():
        route, is_new = Route.objects.get_or_create(name=name, defaults=columns)
        if not is_new:
            raise ConfigError(f"There is a route called {name} already. Edit that one, or choose another name.", "name")
        audit.record(by, "route.saved", route)
    _wake_missions()


def change_route(route: Route, given: dict[str, Any], *, by: User) -> None:
    """Replace a route's settings. One that is off or rests stays so."""
    permissions.require_operator(by)
    _, columns = _checked_route(given)
    with transaction.atomic():
        if not Route.objects.filter(pk=route.pk).update(**columns):
            raise ConflictError(f"{route} has been removed meanwhile.")
        audit.record(by, "route.saved", route)
    _wake_missions()


def _checked_route(given: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """Its name, and its other columns."""
    wanted = validate_strictly(RouteSettings, _as_input(given), "The route")
    wanted.agent.require_metered(wanted.budget.whole & wanted.budget.each, "The route", "budget")
    wanted.require_kept_by(wanted.agent)
    own = wanted.model_dump(exclude={"name", "agent", "budget"})
    return wanted.name, own | Route.columns(wanted.agent, wanted.budget)


def limit_route(route: Route, given: dict[str, Any], *, by: User) -> None:
    """Change the limits that are given, and lift those given as None. A route that is off or rests stays so."""
    permissions.require_operator(by)
    wanted = validate_strictly(RouteLimits, given, "The route")
    wanted.require_kept_by(route.agent)
    changes = wanted.model_dump(exclude_unset=True)
    if not changes:
        raise ConfigError(f"Nothing to change. Give enabled, or any of {', '.join(RouteLimits.model_fields)}.")
    words = ", ".join(f"{name} = {value or 'no limit'}" for name, value in changes.items())
    with transaction.atomic():
        Route.objects.filter(pk=route.pk).update(**changes)
        audit.record(by, "route.saved", route, words)
    _wake_missions()


def _as_input(given: dict[str, Any]) -> dict[str, Any]:
    """An agent and a budget may be copied from another route's row, where they are stored with a version."""
    return {
        name: {key: value for key, value in table.items() if key != "version"} if isinstance(table, dict) else table
        for name, table in given.items()
    }


def switch_route(route: Route, *, on: bool, by: User) -> None:
    """Switch a route on or off. Switching it on also ends a rest."""
    permissions.require_operator(by)
    reason = "" if on else f"switched off by {by}"
    Route.objects.filter(pk=route.pk).update(**Route.switched_columns(on=on, reason=reason))
    if on:
        Question.objects.unanswered().filter(route=route.name).update(is_open=False)
    if on != route.enabled or route.resting_until:
        audit.record(by, f"route.switched_{'on' if on else 'off'}", route)
    _wake_missions()


def remove_route(route: Route, *, by: User) -> None:
    permissions.require_operator(by)
    audit.record(by, "route.removed", route)
    route.delete()
    _wake_missions()


def _wake_missions() -> None:
    for pk in Mission.objects.filter(status__in=LIVE).values_list("pk", flat=True):
        Mission.objects.filter(pk=pk).touch(wake_at=timezone.now())
