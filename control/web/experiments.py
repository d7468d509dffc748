"""The Experiment page, its actions, and the form that makes one."""

from contextlib import suppress
from functools import partial
from itertools import takewhile
from typing import Any

from django.core.paginator import Paginator
from django.http import HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from control.models import Event, Experiment, Project
from control.services import editing, experiments, permissions, project_files
from control.web.access import SignedInRequest
from control.web.actions import perform
from control.web.forms import ExperimentForm
from control.web.lanes import lanes_of
from control.web.output import live_output
from control.web.posting import refusing, show_form
from control.web.receipts import receipt
from control.web.steps import steps_of
from runs.attempt.canary.report import read_report
from runs.errors import PawlError
from runs.experiment.records.guidance import Guidance
from runs.experiment.records.state import Outcome
from runs.experiment.results.measurement import Measurement
from runs.files import documents
from runs.scoring.scores import is_placeholder

_LATEST = 20
_NOTICES_OF_A_KIND = 5
_ROWS = 50
_POINTS = 1000
LIVE_PARTS = ("header", "figures", "lanes", "now", "guidance", "notices", "attempts")


def find(pk: int) -> Experiment:
    return get_object_or_404(Experiment.objects.select_related("project"), pk=pk)


def experiment_context(experiment: Experiment) -> dict[str, Any]:
    latest = list(experiment.attempts.order_by("-number")[:_LATEST])
    measuring = experiment.is_running and experiment.current_step == "Score" and not experiment.iter_in_progress
    in_hand = (attempt for attempt in latest if attempt.number == experiment.iter_in_progress)
    attempt = None if measuring or not latest else next(in_hand, latest[0])
    fan_in = latest[0].fan_in if latest else None
    warnings = _warnings(experiment)
    return {
        "experiment": experiment,
        "attempts": latest,
        "attempt": attempt,
        "measuring": measuring,
        "guidance": [Guidance(**entry) for entry in experiment.guidance],
        "measurement": _measurement(experiment),
        "warnings": warnings,
        "fan_in": fan_in,
        "lanes": lanes_of(fan_in, experiment) if fan_in else [],
        "steps": steps_of(attempt) if attempt else [],
        "output": live_output(experiment, attempt),
        "notices": _notices(experiment, shown_above=warnings),
    }


def _notices(experiment: Experiment, shown_above: list[str]) -> list[Event]:
    """The latest notes and the latest warnings, each said once. However many notes come, they push no warning out."""
    notices = []
    for kind in ("note", "warning"):  # one at a time, or SQLite walks back through every step to find them
        by_message: dict[str, Event] = {}
        for event in experiment.events.filter(kind=kind).order_by("-seq")[:30]:
            if event.message not in shown_above:
                by_message.setdefault(event.message, event)
        notices += list(by_message.values())[:_NOTICES_OF_A_KIND]
    return sorted(notices, key=lambda event: -event.seq)


def _warnings(experiment: Experiment) -> list[str]:
    """What the canary has found of the run's checks."""
    with suppress(PawlError, OSError):
        return read_report(experiment.folder.canary).warnings
    return []


def _measurement(experiment: Experiment) -> Measurement | None:
    """The result of `pawl verify`, if it is of today's best."""
    with suppress(PawlError, OSError):
        found = documents.load(experiment.folder.measurement, Measurement)
        current = (experiment.base_commit, experiment.best_commit, experiment.settings.get("scorer_hash"))
        if found and found.gain and (found.base_commit, found.best_commit, found.scorer) == current:
            return found
    return None


def experiment(request: SignedInRequest, pk: int) -> HttpResponse:
    return render(request, "experiments/page.html", experiment_context(find(pk)))


def attempts(request: SignedInRequest, pk: int) -> HttpResponse:
    experiment = find(pk)
    outcome = request.GET.get("outcome", "")
    rows = experiment.attempts.order_by("-number")
    page = Paginator(rows.filter(outcome=outcome) if outcome else rows, _ROWS).get_page(request.GET.get("page"))
    context = {"experiment": experiment, "attempts": page, "outcome": outcome, "outcomes": list(Outcome)}
    return render(request, "experiments/attempts.html", context)


def chart(request: SignedInRequest, pk: int) -> HttpResponse:
    """The finished attempts past `after`, a batch at a time, so that an open page fetches each one once."""
    after = request.GET.get("after", "")
    rows = find(pk).attempts.filter(number__gt=int(after[:18]) if after.isdecimal() else 0)
    fields = ("id", "number", "outcome", "score", "best_so_far", "ended_at", "evidence", "fan_in")
    batch = rows.order_by("number").values(*fields)[:_POINTS]
    # Lanes end out of order, so the points stop short of the first that hasn't.
    ended = list(takewhile(lambda row: row["outcome"] or not row["fan_in"], batch))
    return JsonResponse({"points": [_point(**row) for row in ended if row["outcome"]], "more": len(ended) == _POINTS})


def _point(evidence: dict[str, Any], **row: Any) -> dict[str, Any]:
    gain = evidence.get("gain")
    finite = {key: None if isinstance(value, float) and is_placeholder(value) else value for key, value in row.items()}
    return {**finite, "reach": gain["high"] - gain["value"] if gain else 0, "noise": evidence.get("noise")}


@require_POST
def act(request: SignedInRequest, pk: int, action: str) -> HttpResponse:
    experiment = find(pk)
    by = request.user
    sent = request.POST
    actions = {
        "start": lambda: experiments.start(experiment, by=by, fresh="fresh" in sent, allow_dirty="dirty" in sent),
        "pause": lambda: experiments.pause(experiment, by=by),
        "resume": lambda: experiments.resume(experiment, by=by),
        "stop": lambda: experiments.stop(experiment, by=by),
        "verify": lambda: experiments.verify(experiment, by=by),
        "guidance": lambda: experiments.tell(experiment, sent.get("text", ""), by=by),
        "withdraw": lambda: editing.withdraw(experiment, sent.get("key", ""), by=by),
    }
    return perform(request, actions.get(action), experiment=experiment)


def create(request: SignedInRequest) -> HttpResponse:
    permissions.require_operator(request.user)
    if not Project.objects.exists():
        return redirect("add-project")
    form = ExperimentForm.of(request)
    if form.is_valid():
        data = form.cleaned_data
        project = data["project"]
        with refusing(form, form.FIELDS):
            make = partial(experiments.create, project, data["name"], form.config(), data["program"], by=request.user)
            return redirect(project_files.save_with(project, form.proposal(), make, by=request.user))
    return show_form(request, "experiments/new.html", form)


routes = [
    path("new/", create, name="new-experiment"),
    path("<int:pk>/", experiment, name="experiment"),
    path("<int:pk>/attempts/", attempts, name="attempts"),
    path("<int:pk>/receipt/", receipt, name="receipt"),
    path("<int:pk>/chart.json", chart, name="chart"),
    path("<int:pk>/<slug:action>/", act, name="act"),
]
