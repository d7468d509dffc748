"""The Overview page, and adding a repository to it."""

from collections import defaultdict
from datetime import UTC, datetime, timedelta
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db.models import Count, Prefetch, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from control.models import (
    Experiment,
    ItemFailure,
    Mission,
    Project,
    ScheduledWork,
    TaskCard,
)
from control.models.dismissal import EXPERIMENT_DISMISSED, MISSION_DISMISSED
from control.models.missions import ENDED
from control.models.totals import dollars_by_mission
from control.services import backlog, permissions, projects
from control.services.morning import summary, visits
from control.web import health
from control.web.access import SignedInRequest
from control.web.actions import perform
from control.web.forms import ProjectForm
from control.web.posting import posted, refusing, show_form
from runs.errors import ConfigError, ConflictError
from runs.experiment.results.status import Status

EPOCH = datetime.fromtimestamp(0, UTC)
_ENDED_MISSIONS = 5
_OF_A_PROJECT = 10


def morning_context(since: datetime) -> dict[str, Any]:
    return {"morning": summary.since(since, timezone.now())}


def overview_context() -> dict[str, Any]:
    """All that is below the morning's summary. It leaves out the failures that have been dismissed."""
    in_sight = Experiment.objects.exclude(EXPERIMENT_DISMISSED).order_by("-id")
    ids: defaultdict[int, list[int]] = defaultdict(list)
    for project, pk in in_sight.values_list("project", "pk"):
        ids[project].append(pk)
    latest = in_sight.filter(pk__in=[pk for own in ids.values() for pk in own[:_OF_A_PROJECT]])
    newest = Prefetch("experiments", latest, to_attr="newest")
    everything = Project.objects.annotate(experiment_count=Count("experiments")).prefetch_related(newest, "failures")
    missions = (
        Mission.objects.exclude(MISSION_DISMISSED).select_related("project").defer("source", "settings", "course")
    )
    shown = [*missions.exclude(status__in=ENDED), *missions.filter(status__in=ENDED)[:_ENDED_MISSIONS]]
    cards = TaskCard.objects.filter(mission__in=shown).order_by().values_list("mission")
    counts = {pk: rest for pk, *rest in cards.annotate(done=Count("pk", filter=Q(state="done")), all=Count("pk"))}
    spent = dollars_by_mission(shown)
    return {
        "missions": [
            (mission, *counts.get(mission.pk, (0, 0)), *spent.get(mission.pk, (None, "unknown"))) for mission in shown
        ],
        "schedules": ScheduledWork.objects.in_force()
        .select_related("project", "mission", "experiment")
        .defer("mission__source", "mission__settings", "mission__course"),
        "projects": everything.order_by("path"),
        "failing_experiments": set(ItemFailure.objects.values_list("experiment", flat=True)),
        "running": Experiment.objects.filter(status=Status.RUNNING).select_related("project"),
    }


def overview(request: SignedInRequest) -> HttpResponse:
    now = timezone.now()
    since = visits.note_visit(request.user, now)
    asked = request.GET.get("since", "")
    problem = ""
    try:
        since = visits.parse_since(asked, now) if asked else since
    except ConfigError as error:
        problem = error.cause
    context = {"since": since, "asked": "" if problem else asked, "problem": problem}
    context["since_in_microseconds"] = (since - EPOCH) // timedelta(microseconds=1)
    context |= morning_context(since) | overview_context()
    return render(request, "overview/page.html", context, status=400 if problem else 200)


@require_POST
def mark_seen(request: SignedInRequest) -> HttpResponse:
    visits.mark_seen(request.user, timezone.now())
    return redirect("overview")


def add_project(request: SignedInRequest) -> HttpResponse:
    permissions.require_operator(request.user)
    form = ProjectForm(posted(request))
    if form.is_valid():
        with refusing(form, otherwise="path"):
            projects.register(form.cleaned_data["path"], by=request.user)
            return redirect("overview")
    return show_form(request, "overview/add_project.html", form)


def move_project(request: SignedInRequest, pk: int) -> HttpResponse:
    permissions.require_operator(request.user)
    project = get_object_or_404(Project, pk=pk)
    form = ProjectForm(posted(request))
    if form.is_valid():
        with refusing(form, otherwise="path"):
            projects.relocate(project, form.cleaned_data["path"], by=request.user)
            return redirect("overview")
    return show_form(request, "overview/move_project.html", form, project=project)


@require_POST
def import_backlog(request: SignedInRequest, pk: int) -> HttpResponse:
    project = get_object_or_404(Project, pk=pk)

    def propose() -> None:
        imported = backlog.import_backlog(project, by=request.user)
        if not imported.mission:
            raise ConflictError(imported.words)

    return perform(request, propose)


@login_not_required
def healthz(request: HttpRequest) -> HttpResponse:
    status, body = health.report()
    return HttpResponse(body, content_type="text/plain", status=status)
