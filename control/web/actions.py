"""Answering a button. The socket brings the new state, so the reply is only a refusal, or nothing."""

from collections.abc import Callable, Mapping

from django.http import Http404, HttpResponse
from django.shortcuts import render
from django_htmx.http import trigger_client_event

from control.services import audit
from control.web.access import Request
from runs.errors import PawlError, explain
from runs.files.text import printable


def perform(request: Request, actions: Mapping[str, Callable[[], object]], action: str) -> HttpResponse:
    audit.require_operator(request.user)
    if action not in actions:
        raise Http404
    try:
        actions[action]()
    except (PawlError, OSError) as error:
        return render(request, "_refusal.html", {"message": printable(explain(error))}, status=409)
    return trigger_client_event(HttpResponse(), "pawl:done")
