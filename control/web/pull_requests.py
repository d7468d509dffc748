"""The buttons that push a run's branch, and that read its pull request."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path
from django.views.decorators.http import require_POST

from control.models import Experiment, Mission
from control.services import pull_requests
from control.web.access import SignedInRequest
from control.web.actions import perform


@require_POST
def deliver(request: SignedInRequest, pk: int, kind: type[Experiment] | type[Mission]) -> HttpResponse:
    run: Any = get_object_or_404(kind, pk=pk)
    include_private = "include_private" in request.POST
    return perform(request, lambda: pull_requests.deliver(run, by=request.user, include_private=include_private))


@require_POST
def refresh(request: SignedInRequest, pk: int, kind: type[Experiment] | type[Mission]) -> HttpResponse:
    run: Any = get_object_or_404(kind, pk=pk)
    return perform(request, lambda: pull_requests.refresh(run, by=request.user))


routes = [
    path("missions/<int:pk>/deliver/", deliver, {"kind": Mission}),
    path("experiments/<int:pk>/deliver/", deliver, {"kind": Experiment}),
    path("missions/<int:pk>/pull-request/refresh/", refresh, {"kind": Mission}),
    path("experiments/<int:pk>/pull-request/refresh/", refresh, {"kind": Experiment}),
]
