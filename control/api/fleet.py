from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from ninja import Body, Field, Router, Schema
from ninja.pagination import paginate

from control.api.common import ApiRequest, Paged
from control.models import Route, Worker
from control.services import fleet

router = Router(tags=["fleet"])


class WorkerOut(Schema):
    id: int
    name: str
    status: str = Field(description="up, held, draining, low_disk or down")
    is_built_in: bool
    width: int
    labels: list[str]
    mode: str
    floor_gb: float
    gap: float
    beat_at: datetime | None
    load: float
    free_gb: float


class RouteOut(Schema):
    id: int
    name: str
    tier: str
    status: str = Field(description="up, resting or off")
    agent: dict[str, Any] = Field(description="Without its env, which may hold keys.")
    budget: dict[str, Any] = Field(alias="limits")
    max_at_once: int | None
    starts_per_minute: int | None
    requests_per_minute: int | None = Field(None, description="To the model, across the fleet.")
    requests_at_once: int | None = Field(None, description="To the model, across the fleet.")
    resting_until: datetime | None
    reason: str
    warning: str = Field("", description="Why its caps in dollars may not hold.")

    @staticmethod
    def resolve_agent(route: Route) -> dict[str, Any]:
        return route.agent.model_dump(mode="json", exclude={"env"}, exclude_defaults=True)

    @staticmethod
    def resolve_limits(route: Route) -> dict[str, Any]:
        return route.budget.model_dump(exclude_none=True)


class SwitchIn(Schema):
    """What is left out stays as it is. The limits are checked as when a route is saved, and null lifts one."""

    enabled: bool | None = None
    max_at_once: Any = None
    starts_per_minute: Any = None
    requests_per_minute: Any = None
    requests_at_once: Any = None


@router.get("workers", response=list[WorkerOut])
@paginate(Paged)
def list_workers(request: ApiRequest) -> QuerySet[Worker]:
    return Worker.objects.all()


@router.patch("workers/{int:pk}", response=WorkerOut)
def set_worker(request: ApiRequest, pk: int, body: Body[dict[str, Any]]) -> Worker:
    """Any of `width`, `labels`, `mode` (`open`, `hold` or `drain`), `floor_gb` and `gap`."""
    fleet.set_worker(get_object_or_404(Worker, pk=pk), body, by=request.user)
    return Worker.objects.get(pk=pk)


@router.delete("workers/{int:pk}", response={204: None})
def forget_worker(request: ApiRequest, pk: int) -> None:
    fleet.forget_worker(get_object_or_404(Worker, pk=pk), by=request.user)


@router.get("routes", response=list[RouteOut])
@paginate(Paged)
def list_routes(request: ApiRequest) -> QuerySet[Route]:
    return Route.objects.all()


@router.post("routes", response=RouteOut)
def save_route(request: ApiRequest, body: Body[dict[str, Any]]) -> Route:
    """`{name, tier, agent, budget, max_at_once, starts_per_minute, requests_per_minute, requests_at_once}`.

    One of the same name is replaced.
    """
    return fleet.save_route(body, by=request.user)


@router.patch("routes/{int:pk}", response=RouteOut)
def switch_route(request: ApiRequest, pk: int, body: SwitchIn) -> Route:
    """Switch it with `enabled`, change any of its four limits, or both."""
    route = get_object_or_404(Route, pk=pk)
    limits = body.model_dump(exclude={"enabled"}, exclude_unset=True)
    if limits or body.enabled is None:
        fleet.limit_route(route, limits, by=request.user)
    if body.enabled is not None:
        fleet.switch_route(route, on=body.enabled, by=request.user)
    return Route.objects.get(pk=pk)


@router.delete("routes/{int:pk}", response={204: None})
def remove_route(request: ApiRequest, pk: int) -> None:
    fleet.remove_route(get_object_or_404(Route, pk=pk), by=request.user)
