from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from control.admin.attempts import attempts_of
from control.admin.base import ReadOnlyAdmin
from control.models import (
    Attempt,
    Decision,
    FanIn,
    Mission,
    Question,
    Route,
    ScheduledWork,
    Suggestion,
    TaskCard,
    Worker,
)
from control.models.attempt_queries import BULKY


class AttemptInline(admin.TabularInline[Attempt, Any]):
    model = Attempt
    fields = ["number", "kind", "lane", "outcome", "score", "usd", "notes"]
    show_change_link = True

    def get_queryset(self, request: HttpRequest) -> QuerySet[Attempt]:
        return super().get_queryset(request).select_related("experiment__project", "mission").defer(*BULKY)


@admin.register(Mission)
class MissionAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "project", "status", "next_step", "created_by", "created_at", "attempts"]
    list_filter = ["status", "pause_cause", "project"]
    search_fields = ["title", "source"]

    def attempts(self, mission: Mission) -> str:
        return attempts_of(mission=mission.pk)


@admin.register(TaskCard)
class TaskCardAdmin(ReadOnlyAdmin):
    list_display = ["key", "title", "mission", "state", "origin", "decided_by"]
    list_filter = ["state", "stage", "origin"]
    ordering = ["-id"]
    search_fields = ["search_text"]
    inlines = [AttemptInline]


@admin.register(FanIn)
class FanInAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "completed", "failed", "cancelled", "summary", "collapsed_at"]
    list_select_related = ["experiment__project", "card"]
    ordering = ["-id"]
    search_fields = ["summary", "card__key", "experiment__name"]
    inlines = [AttemptInline]


@admin.register(Decision)
class DecisionAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "made_at", "stop_reason", "source", "summary"]
    list_filter = ["stop_reason", "source"]
    ordering = ["-id"]
    search_fields = ["summary"]


@admin.register(Question)
class QuestionAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "kind", "is_open", "choice", "answered_by", "asked_at"]
    list_filter = ["kind", "is_open"]
    search_fields = ["text", "answer"]


@admin.register(Suggestion)
class SuggestionAdmin(ReadOnlyAdmin):
    list_display = ["title", "project", "kind", "state", "decided_by", "created_at"]
    list_filter = ["kind", "state", "project"]
    ordering = ["-id"]
    search_fields = ["title", "brief", "key"]


@admin.register(ScheduledWork)
class ScheduleAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "project", "next_at", "fired_at", "outcome"]
    list_filter = ["kind", "outcome", "project"]
    search_fields = ["name", "message"]


@admin.register(Worker)
class WorkerAdmin(ReadOnlyAdmin):
    list_display = ["name", "status", "width", "labels", "beat_at", "load", "free_gb"]
    search_fields = ["name"]


@admin.register(Route)
class RouteAdmin(ReadOnlyAdmin):
    list_display = ["name", "tier", "status", "requests_per_minute", "requests_at_once", "resting_until", "reason"]
    search_fields = ["name", "tier"]
