"""The Check button, and the panel that follows a check."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import PurePath
from uuid import UUID

from django.http import HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import path
from django.views.decorators.http import require_POST

from control.services import checks
from control.services.checks import CheckProgress
from control.web import experiments
from control.web.access import SignedInRequest
from control.web.forms import ExperimentForm
from control.web.inheriting import InheritingForm
from control.web.missions.forms import form_class
from control.web.output import title_of
from control.web.posting import refusing
from runs.check.folder import CheckVerdict
from runs.errors import PawlError, explain

# Errors from the canary's broken code are good news, which a bare "broken" would not convey.
_PLACES = {
    "untouched": "Untouched code",
    "untouched-rerun": "Untouched code, again",
    "broken": "Code broken on purpose",
    "broken-data": "Data broken on purpose",
    "users-folder": "With a broken stand-in for your folder",
}


@require_POST
def check_experiment(request: SignedInRequest, pk: int) -> HttpResponse:
    experiment = experiments.find(pk)
    try:
        return _started(request, checks.check_experiment(experiment, by=request.user))
    except (PawlError, OSError) as error:
        return _refused(request, explain(error))


@require_POST
def check_new_experiment(request: SignedInRequest) -> HttpResponse:
    form = ExperimentForm(_with_a_goal(request.POST, "program"))

    def start() -> UUID:
        data = form.cleaned_data
        return checks.check_new_experiment(
            data["project"], data["name"], form.config(), by=request.user, proposal=form.proposal()
        )

    return _check_form(request, form, start)


@require_POST
def check_new_mission(request: SignedInRequest) -> HttpResponse:
    form = form_class(request)(_with_a_goal(request.POST, "goal"))

    def start() -> UUID:
        project = form.cleaned_data["project"]
        return checks.check_new_mission(project, form.definition(), by=request.user, proposal=form.proposal())

    return _check_form(request, form, start)


@require_POST
def watch(request: SignedInRequest, key: UUID) -> HttpResponse:
    return _panel(request, "checks/_news.html", checks.watch(key, by=request.user), key)


@require_POST
def stop(request: SignedInRequest, key: UUID) -> HttpResponse:
    checks.stop(key, by=request.user)
    return HttpResponse()


def _with_a_goal(sent: QueryDict, name: str) -> QueryDict:
    """No agent runs in a check, so it doesn't wait for the goal to be written."""
    filled = sent.copy()
    filled[name] = sent.get(name, "").strip() or "check"
    return filled


def _check_form(request: SignedInRequest, form: InheritingForm, start: Callable[[], UUID]) -> HttpResponse:
    if form.is_valid():
        with refusing(form, form.FIELDS):
            return _started(request, start())
    problems = [f"{field.label}: {error}" for field in form for error in field.errors]
    return _refused(request, "\n".join([*map(str, form.non_field_errors()), *problems]))


def _started(request: SignedInRequest, key: UUID) -> HttpResponse:
    _stop_the_one_on_the_page(request)
    return _panel(request, "checks/_panel.html", CheckProgress(None), key)


def _refused(request: SignedInRequest, reason: str) -> HttpResponse:
    _stop_the_one_on_the_page(request)
    return _panel(request, "checks/_panel.html", CheckProgress(CheckVerdict(state="failed", reason=reason)), None)


def _stop_the_one_on_the_page(request: SignedInRequest) -> None:
    with suppress(ValueError):  # there is none
        checks.stop(UUID(request.POST.get("running_check", "")), by=request.user)


def _panel(request: SignedInRequest, template: str, check: CheckProgress, key: UUID | None) -> HttpResponse:
    output = [(_heading(PurePath(name)), text) for name, text in check.output.items()]
    step = _heading(PurePath(check.latest_log).with_suffix("")) if check.latest_log else ""
    return render(request, template, {"check": check, "key": key, "output": output, "step": step})


def _heading(log: PurePath) -> str:
    """Such as "Baseline: Gate (stderr)", for baseline/gate.stderr. A check has no agent to tell the judge from."""
    place = _PLACES.get(log.parent.name) or ": ".join(part.replace("-", " ").capitalize() for part in log.parent.parts)
    return f"{place}: {title_of(log.stem.removeprefix('judge-'), log.suffix.removeprefix('.'))}"


routes = [
    path("experiments/new/check/", check_new_experiment, name="check-new-experiment"),
    path("experiments/<int:pk>/check/", check_experiment, name="check-experiment"),
    path("missions/new/check/", check_new_mission, name="check-new-mission"),
    path("checks/<uuid:key>/", watch, name="watch-check"),
    path("checks/<uuid:key>/stop/", stop, name="stop-check"),
]
