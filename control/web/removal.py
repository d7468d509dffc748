"""The page that confirms a removal, and the button that dismisses a failure."""

from dataclasses import replace
from typing import cast

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST

from control.models import Experiment, Mission, Project
from control.services import permissions, removal
from control.services.removal_plans import Removable, plan_of
from control.web.access import SignedInRequest
from control.web.actions import perform
from runs.errors import PawlError, explain


def remove(request: SignedInRequest, pk: int, model: type[Removable]) -> HttpResponse:
    """Ask, and then say what went. Sent again, it only says that the thing is gone."""
    permissions.require_operator(request.user)
    thing = model.objects.filter(pk=pk).first()
    if thing is None:
        return render(request, "removal/page.html", status=200 if request.method == "POST" else 404)
    back = reverse("overview") if isinstance(thing, Project) else thing.get_absolute_url()
    if request.method != "POST":
        return render(request, "removal/page.html", {"plan": plan_of(thing), "back": back})
    try:
        return render(request, "removal/page.html", {"plan": removal.remove(thing, by=request.user), "is_done": True})
    except (PawlError, OSError) as error:
        plan = replace(plan_of(thing), refusal=explain(error))
        return render(request, "removal/page.html", {"plan": plan, "back": back}, status=409)


@require_POST
def dismiss(request: SignedInRequest, pk: int, model: type[Experiment | Mission]) -> HttpResponse:
    run = cast(Experiment | Mission, get_object_or_404(model, pk=pk))
    return perform(request, lambda: removal.dismiss(run, by=request.user, undo="undo" in request.POST))


routes = [
    path("experiments/<int:pk>/remove/", remove, {"model": Experiment}, name="remove-experiment"),
    path("missions/<int:pk>/remove/", remove, {"model": Mission}, name="remove-mission"),
    path("projects/<int:pk>/remove/", remove, {"model": Project}, name="remove-project"),
    path("experiments/<int:pk>/dismiss/", dismiss, {"model": Experiment}, name="dismiss-experiment"),
    path("missions/<int:pk>/dismiss/", dismiss, {"model": Mission}, name="dismiss-mission"),
]
