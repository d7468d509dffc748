"""The lists of all runs, attempts and cards, and what they cost."""

from statistics import fmean
from typing import Any, TypeVar, get_args

from django.core.paginator import Paginator
from django.http import HttpResponse
from django.shortcuts import render
from django.urls import path, reverse
from django.utils import timezone
from django.utils.http import urlencode
from pydantic import BaseModel, ValidationError

from control.models import Experiment, Mission, Project, Route, TaskCard, Worker
from control.models.cards import CardState, Origin
from control.models.missions import MissionStatus
from control.services import spending
from control.services.search import AttemptQuery, CardQuery, RunQuery
from control.web import bars
from control.web.access import SignedInRequest
from control.web.paging import IdsFirstPaginator
from runs.agents.failures import Failure
from runs.card.records.packet import End
from runs.experiment.records.state import Outcome
from runs.experiment.results.status import Status

Q = TypeVar("Q", bound=BaseModel)
_ROWS = 50
_RANKED = 15
_OF_A_RUN = ["experiment__name", "experiment__status", "experiment__iter_in_progress", "experiment__held"]
_OF_A_RUN += ["experiment__settings", "mission__title", "card__key"]
_OF_AN_ATTEMPT = "number kind phase outcome usd diff_lines notes summary started_at dealt_at fan_in".split()  # noqa: SIM905
_OF_AN_ATTEMPT += ["score", "evidence"]  # which holds the score's unit
_OF_AN_ATTEMPT += ["cost_basis", "parent_iter", "includes", "kept_in"]


def runs(request: SignedInRequest) -> HttpResponse:
    query, context = read_query(request, RunQuery)
    choices = {"kind": ("experiment", "mission"), "status": sorted({*Status, *MissionStatus.values})}
    return _list(request, "runs", Paginator(query.rows(), _ROWS), choices, context)


def attempts(request: SignedInRequest) -> HttpResponse:
    query, context = read_query(request, AttemptQuery, sort="-started")
    shown = query.rows().defer(None).select_related("experiment", "mission", "card").only(*_OF_A_RUN, *_OF_AN_ATTEMPT)
    choices = {
        "outcome": (*Outcome, *End),
        "kind": get_args(get_args(AttemptQuery.model_fields["kind"].annotation)[0]),
        "failure": list(Failure),
        "worker": _with(query.worker, Worker.objects.values_list("name", flat=True)),
        "route": _with(query.route, Route.objects.values_list("name", flat=True)),
    }
    return _list(request, "attempts", IdsFirstPaginator(shown, _ROWS), choices, context)


def cards(request: SignedInRequest) -> HttpResponse:
    query, context = read_query(request, CardQuery, sort="-created")
    shown = query.rows().defer(None).select_related("mission")
    columns = ("key", "title", "state", "origin", "commit", "mission__title")
    choices = {"state": CardState.values, "origin": Origin.values}
    return _list(request, "cards", IdsFirstPaginator(shown.only(*columns), _ROWS), choices, context)


def spend(request: SignedInRequest) -> HttpResponse:
    query, context = read_query(request, spending.SpendQuery)
    report = spending.report(query, timezone.now().date())
    gains = [run.gain for run in report.runs if run.gain is not None]
    scope = urlencode(query.model_dump(exclude={"days"}, exclude_none=True))
    context |= {
        "tab": "spend",
        "report": report,
        "attempts_url": f"{reverse('all-attempts')}?{scope}&",
        "gains": gains,
        "mean_gain": fmean(gains) if gains else None,
        "periods": sorted({7, 30, 90, 365, query.days}),
        "charts": bars.by_day(report.days),
        "rankings": {"run": bars.ranked(report.runs, _RANKED), "route": bars.ranked(report.routes, _RANKED)},
    }
    return render(request, "finding/spend.html", context, status=400 if context["problems"] else 200)


def read_query(request: SignedInRequest, kind: type[Q], **defaults: str) -> tuple[Q, dict[str, Any]]:
    """A filter that can't be read is left out, and the page says so."""
    given = defaults | {name: value for name, value in request.GET.items() if value}
    problems = {}
    try:
        query = kind.model_validate(given)
    except ValidationError as error:
        problems = {str(problem["loc"][0]): problem["msg"] for problem in error.errors()}
        query = kind.model_validate(defaults | {name: value for name, value in given.items() if name not in problems})
    models = {"experiment": Experiment, "mission": Mission, "card": TaskCard}
    within = {
        name: (pk, model.objects.filter(pk=pk).first() or f"{name} {pk}")  # type: ignore[attr-defined]
        for name, model in models.items()
        if (pk := getattr(query, name, None)) is not None
    }
    return query, {"query": query, "problems": problems, "within": within, "projects": Project.objects.all()}


def _with(chosen: str | None, names: Any) -> list[str]:
    return sorted({*names, *filter(None, [chosen])})


def _list(
    request: SignedInRequest, tab: str, paginator: Paginator[Any], choices: dict[str, Any], context: dict[str, Any]
) -> HttpResponse:
    selects = [(name, getattr(context["query"], name), options) for name, options in choices.items() if options]
    page = paginator.get_page(request.GET.get("page"))
    context |= {"tab": tab, "rows": page.object_list, "page": page, "selects": selects}
    return render(request, f"finding/{tab}.html", context, status=400 if context["problems"] else 200)


routes = [path(f"{view.__name__}/", view, name=f"all-{view.__name__}") for view in (runs, attempts, cards)]
routes += [path("spend/", spend, name="spend")]
