"""The Overview page, and adding a repository to it."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.db.models import Count, Prefetch, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from control.models import (
    Experiment,
    ItemFailure,
    Mission,
    Project,
    Question,
    ScheduledWork,
    Suggestion,
    TaskCard,
)
from control.models.missions import ENDED, MissionStatus
from control.models.totals import dollars_by_mission
from control.services import backlog, permissions, projects
from control.web import health
from control.web.access import SignedInRequest
from control.web.actions import perform
from control.web.forms import ProjectForm
from control.web.posting import posted, refusing, show_form
from runs.errors import ConflictError
from runs.experiment.results.status import Status

_ENDED_MISSIONS = 5
_OF_A_PROJECT = 10
_NEEDY = (Status.CRASHED, Status.FAILED, Status.PAUSED)


def overview_context() -> dict[str, Any]:
    newest = Prefetch("experiments", Experiment.objects.order_by("-id")[:_OF_A_PROJECT], to_attr="newest")
    everything = Project.objects.annotate(experiment_count=Count("experiments")).prefetch_related(newest, "failures")
    active_or_needy = Experiment.objects.filter(status__in=(*_NEEDY, Status.RUNNING))
    experiments = list(active_or_needy.select_related("project"))
    missions = Mission.objects.select_related("project").defer("source", "settings", "course")
    shown = [*missions.exclude(status__in=ENDED), *missions.filter(status__in=ENDED)[:_ENDED_MISSIONS]]
    cards = TaskCard.objects.filter(mission__in=shown).order_by().values_list("mission")
    counts = {pk: rest for pk, *rest in cards.annotate(done=Count("pk", filter=Q(state="done")), all=Count("pk"))}
    spent = dollars_by_mission(shown)
    asking = {
        *Question.objects.unanswered().values_list("mission", flat=True),
        *TaskCard.objects.undecided_follow_ups().values_list("mission", flat=True),
    }
    return {
        "missions": [
            (mission, *counts.get(mission.pk, (0, 0)), *spent.get(mission.pk, (None, "unknown"))) for mission in shown
        ],
        "needy_missions": [
            m for m in shown if m.status in (MissionStatus.WAITING, MissionStatus.PAUSED) or m.pk in asking
        ],
        "schedules": ScheduledWork.objects.in_force()
        .select_related("project", "mission", "experiment")
        .defer("mission__source", "mission__settings", "mission__course"),
        "suggestion_count": Suggestion.objects.undecided().count(),
        "projects": everything.order_by("path"),
        "failing_experiments": set(ItemFailure.objects.values_list("experiment", flat=True)),
        "needy": [e for e in experiments if e.status in _NEEDY],
        "running": [e for e in experiments if e.is_running],
    }


def overview(request: SignedInRequest) -> HttpResponse:
    return render(request, "overview/page.html", overview_context())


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
