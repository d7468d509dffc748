"""The Experiment page, its actions, and the form that makes one."""

from contextlib import suppress
from functools import cache, partial
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Q, QuerySet
from django.http import HttpResponse, JsonResponse, QueryDict
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from control.delivery.asked_looks import look_briefly
from control.models import Attempt, Event, Experiment, Project
from control.services import editing, experiment_updates, experiments, notes, permissions, project_files, watches
from control.web.access import SignedInRequest
from control.web.actions import perform
from control.web.chart import points_after
from control.web.forms import ExperimentForm
from control.web.lanes import lanes_of
from control.web.lineage import lineage_of
from control.web.notes import notes_editor, notes_of
from control.web.once import creates_once
from control.web.output import live_output
from control.web.posting import refusing, show_form
from control.web.receipts import receipt
from control.web.steps import steps_of
from runs.attempt.canary.report import read_report
from runs.errors import ConfigError, PawlError
from runs.experiment.records.guidance import Guidance
from runs.experiment.records.state import Outcome, State
from runs.experiment.results.status import Status, limit
from runs.experiment.settings.limits import WAYS_PAST
from runs.files import documents

_LATEST = 20
_NOTICES_OF_A_KIND = 5
_ROWS = 50
LIVE_PARTS = (
    *("header", "figures", "change", "lanes", "now", "guidance"),
    *("notices", "attempts", "notes", "waiting", "lineage"),
)


def find(pk: int) -> Experiment:
    return get_object_or_404(Experiment.objects.select_related("project"), pk=pk)


def experiment_context(experiment: Experiment) -> dict[str, Any]:
    latest = list(experiment.attempts.order_by("-number")[:_LATEST])
    measuring = experiment.is_running and experiment.current_step == "Score" and not experiment.iter_in_progress
    in_hand = (attempt for attempt in latest if attempt.number == experiment.iter_in_progress)
    attempt = None if measuring or not latest else next(in_hand, latest[0])
    fan_in = latest[0].fan_in if latest else None
    warnings = _warnings(experiment)
    headline = experiment.headline
    return {
        "experiment": experiment,
        "attempts": latest,
        "attempt": attempt,
        "measuring": measuring,
        "guidance": [Guidance(**entry) for entry in experiment.guidance],
        "headline": headline,
        "warnings": warnings,
        "has_ended": experiment.status in (Status.FINISHED, Status.STOPPED),
        "limit": _limit_in_the_way(experiment),
        "fan_in": fan_in,
        "lanes": lanes_of(fan_in, experiment) if fan_in else [],
        "steps": steps_of(attempt) if attempt else [],
        "output": live_output(experiment, attempt),
        "notices": _notices(experiment, shown_above=warnings),
        # These are worked out only if their parts are rendered, which is seldom.
        "notes": cache(partial(notes_of, experiment)),
        "lineage": cache(partial(lineage_of, experiment)),
        "waiting": experiment.attempts.filter(number__in=experiment.waiting_numbers).order_by("-number"),
    }


def _limit_in_the_way(experiment: Experiment) -> dict[str, str] | None:
    """For a run that stands still, the limit at which it would end at once if it were resumed, and what to change."""
    if experiment.is_live or not experiment.started_at:
        return None
    with suppress(PawlError, OSError):
        state = documents.load(experiment.folder.state, State)
        if stop := state and limit(experiment.source, state):
            return {"message": stop.message, "way_past": WAYS_PAST[stop.reason]}
    return None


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


def experiment(request: SignedInRequest, pk: int) -> HttpResponse:
    experiment = find(pk)
    look_briefly(experiment, is_for_a_live_page=True)
    return render(request, "experiments/page.html", experiment_context(experiment))


def attempts(request: SignedInRequest, pk: int) -> HttpResponse:
    experiment = find(pk)
    outcome = request.GET.get("outcome", "")
    page = Paginator(_shown_as(experiment, outcome).order_by("-number"), _ROWS).get_page(request.GET.get("page"))
    context = {"experiment": experiment, "attempts": page, "outcome": outcome, "outcomes": [*Outcome, "held"]}
    return render(request, "experiments/attempts.html", context)


def _shown_as(experiment: Experiment, outcome: str) -> QuerySet[Attempt]:
    """The attempts with this outcome as it stands now, and not as their records have it. All, if it is empty."""
    held = Q(number__in=experiment.held)
    kept_later = Q(kept_in__isnull=False)
    special = {
        "": Q(),
        "held": held,
        Outcome.MERGED: (Q(outcome=outcome) | kept_later) & ~Q(number__in=list(experiment.gone)),
    }
    return experiment.attempts.filter(special.get(outcome, Q(outcome=outcome) & ~held & ~kept_later))


def attempt_by_number(request: SignedInRequest, pk: int, number: int) -> HttpResponse:
    return redirect(get_object_or_404(Attempt.objects.only("pk"), experiment=pk, number=number))


def chart(request: SignedInRequest, pk: int) -> HttpResponse:
    after = request.GET.get("after", "")
    return JsonResponse(points_after(find(pk), int(after[:18]) if after.isdecimal() else 0))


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
        "watch": lambda: watches.start(experiment, by=by),
        "update": lambda: experiment_updates.update_experiment(experiment, by=by),
        "guidance": lambda: experiments.tell(experiment, sent.get("text", ""), by=by),
        "withdraw": lambda: editing.withdraw(experiment, sent.get("key", ""), by=by),
        "retest": lambda: experiments.retest(experiment, _number(sent), by=by),
        "build-on": lambda: experiments.build_on(experiment, _number(sent), by=by),
        "save-notes": lambda: notes.write(experiment, _notes_text(sent), sent.get("edited_from"), by=by),
    }
    return perform(request, actions.get(action), experiment=experiment)


def _number(sent: QueryDict) -> int:
    number = sent.get("number", "")
    if not number.isdecimal() or len(number) > 18:
        raise ConfigError("That is not an attempt's number. Load the page again.", "number")
    return int(number)


def _notes_text(sent: QueryDict) -> str:
    """An empty text clears the notes, so a missing one must not pass for that."""
    text = sent.get("text")
    if text is None:
        raise ConfigError("No text was sent, so the notes stay as they are.", "text")
    return text


@creates_once()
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
    path("<int:pk>/attempts/<int:number>/", attempt_by_number),
    path("<int:pk>/notes/", notes_editor, name="notes-editor"),
    path("<int:pk>/receipt/", receipt, name="receipt"),
    path("<int:pk>/chart.json", chart, name="chart"),
    path("<int:pk>/<slug:action>/", act, name="act"),
]
