"""The API's routes, its authentication and its errors."""

from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.security import HttpBearer, django_auth

from control.api import (
    attempts,
    audit,
    bundles,
    cards,
    checks,
    clones,
    editing,
    experiments,
    fan_ins,
    fleet,
    inbox,
    inquiries,
    mission_news,
    missions,
    morning,
    notifications,
    operations,
    picking,
    projects,
    pull_requests,
    removal,
    reviews,
    schedules,
    screening,
    search,
    suggestions,
    tasks,
    team,
    watches,
)
from runs.errors import ConfigError, ConflictError, PawlError, explain
from runs.files.text import printable


class Bearer(HttpBearer):
    """AccessMiddleware has checked the token by now. This declares the scheme in the OpenAPI document."""

    def authenticate(self, request: HttpRequest, token: str) -> object:
        return request.user


# Ninja's views skip Django's CSRF middleware; django_auth is what checks a request that has only a cookie.
api = NinjaAPI(title="Pawl", version="1", urls_namespace="api", auth=[Bearer(), django_auth])
for module in (
    projects,
    clones,
    experiments,
    picking,
    editing,
    watches,
    missions,
    tasks,
    mission_news,
    checks,
    cards,
    bundles,
    morning,
    inbox,
    suggestions,
    schedules,
    attempts,
    inquiries,
    reviews,
    search,
    screening,
    fan_ins,
    fleet,
    pull_requests,
    removal,
    team,
    audit,
    notifications,
    operations,
):
    api.add_router("", module.router)


def _refuse(request: HttpRequest, error: Exception | type[Exception]) -> HttpResponse:
    if not isinstance(error, PawlError | OSError):
        return api.create_response(request, {"detail": str(error)}, status=403)
    detail = explain(error)
    if isinstance(error, ConfigError) and error.key and error.place != error.key:
        detail = f"{error.key}: {detail}"  # the message doesn't name the key by itself
    status = 409 if isinstance(error, ConflictError) else 422
    return api.create_response(request, {"detail": printable(detail)}, status=status)


for kind in (PawlError, OSError, PermissionDenied):
    api.add_exception_handler(kind, _refuse)
api.add_exception_handler(OverflowError, lambda request, error: _refuse(request, PawlError("An id is too large.")))
