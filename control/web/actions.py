"""Answering a button. The socket brings the new state, so the reply is only a refusal, or nothing."""

from collections.abc import Callable

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from control.services import permissions
from control.web.access import SignedInRequest
from control.web.stale import StaleSaveError
from runs.errors import PawlError, explain
from runs.experiment.settings.preflight import UncommittedError
from runs.files.text import printable


def perform(request: SignedInRequest, action: Callable[[], object] | None, **context: object) -> HttpResponse:
    permissions.require_operator(request.user)
    if action is None:
        raise Http404
    try:
        action()
    except (PawlError, OSError) as error:
        context |= {"message": printable(explain(error)), "dirty": isinstance(error, UncommittedError)}
        refusal = render(request, "_refusal.html", context, status=409)
        if isinstance(error, StaleSaveError):
            trigger_client_event(refusal, "pawl:conflict", {"seen": error.seen})
        return refusal
    return trigger_client_event(HttpResponse(), "pawl:done")
