"""The Ask box on a card's page and on an attempt's, and its actions."""

from typing import Any

from django.db.models.functions import Length
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from control.models import Attempt, Inquiry, Route, TaskCard
from control.services import inquiries
from control.web.access import SignedInRequest
from control.web.actions import perform

_SHOWN = 50


def inquiries_context(about: TaskCard | Attempt) -> dict[str, Any]:
    is_card = isinstance(about, TaskCard)
    latest = about.inquiries.select_related("attempt").defer("attempt__packet", "attempt__report").order_by("-pk")
    prospect = inquiries.prospect(about)
    return {
        "inquiries": list(latest[:_SHOWN]),
        "inquiry_count": about.inquiries.count(),
        "names_attempts": is_card,
        "ask_url": reverse("ask-card" if is_card else "ask-attempt", args=[about.pk]),
        "why_not_ask": prospect.why_not,
        "budget_left_to_ask": prospect.budget_left,
    }


def inquiries_stamp(about: TaskCard | Attempt) -> object:
    """Changes whenever the box would."""
    run = about.mission if isinstance(about, TaskCard) else about.experiment or about.mission
    routes = Route.objects.values_list("name", "enabled", "limits")
    shown = ("pk", "state", "note", "stop_reason", "usd", Length("answer"))
    return (run and run.revision, list(routes), list(about.inquiries.values_list(*shown)))


@require_POST
def ask(request: SignedInRequest, pk: int, is_card: bool) -> HttpResponse:
    about = get_object_or_404(TaskCard, pk=pk) if is_card else get_object_or_404(Attempt, pk=pk)
    return perform(request, lambda: inquiries.ask(about, request.POST.get("text", ""), by=request.user))


@require_POST
def stop(request: SignedInRequest, pk: int) -> HttpResponse:
    return perform(request, lambda: inquiries.stop(get_object_or_404(Inquiry, pk=pk), by=request.user))


routes = [
    path("cards/<int:pk>/ask/", ask, {"is_card": True}, name="ask-card"),
    path("attempts/<int:pk>/ask/", ask, {"is_card": False}, name="ask-attempt"),
    path("inquiries/<int:pk>/stop/", stop, name="stop-inquiry"),
]
