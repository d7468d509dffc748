"""The Fleet page, and its actions."""

from datetime import timedelta
from typing import Any

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from control.fleet import jobs, scheduler
from control.models import Attempt, Experiment, Route, Worker
from control.models.totals import total_spend
from control.services import fleet
from control.web.access import SignedInRequest
from control.web.actions import perform
from control.web.fleet.forms import WorkerForm


def fleet_context() -> dict[str, Any]:
    busy = scheduler.busy_seats()
    since = timezone.now() - timedelta(days=1)
    today = Attempt.objects.filter(dealt_at__gt=since)
    routes = [(route, today.filter(route=route.name).exclude(route="")) for route in Route.objects.all()]
    return {
        "workers": [(worker, busy[worker.name], WorkerForm(worker)) for worker in Worker.objects.all()],
        "routes": [
            (route, attempts.in_flight().count(), total_spend(route=route.name, dealt_at__gt=since))
            for route, attempts in routes
        ],
        "queued": Attempt.objects.queued().count() + Experiment.objects.filter(is_queued=True).count(),
        "is_fleet": jobs.is_fleet(),
    }


def page(request: SignedInRequest) -> HttpResponse:
    return render(request, "fleet/page.html", fleet_context())


@require_POST
def act_on_worker(request: SignedInRequest, pk: int, action: str) -> HttpResponse:
    worker = get_object_or_404(Worker, pk=pk)
    by = request.user
    mode = {"mode": request.POST["mode"]} if "mode" in request.POST else {}
    actions = {
        "set": lambda: fleet.set_worker(worker, WorkerForm(worker, request.POST).changes() | mode, by=by),
        "forget": lambda: fleet.forget_worker(worker, by=by),
    }
    return perform(request, actions.get(action))


@require_POST
def act_on_route(request: SignedInRequest, pk: int, action: str) -> HttpResponse:
    route = get_object_or_404(Route, pk=pk)
    by = request.user
    actions = {
        "on": lambda: fleet.switch_route(route, on=True, by=by),
        "off": lambda: fleet.switch_route(route, on=False, by=by),
        "remove": lambda: fleet.remove_route(route, by=by),
    }
    return perform(request, actions.get(action))
