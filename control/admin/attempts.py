"""Attempts, with all that led to each and all that it left."""

import json
from itertools import pairwise, zip_longest
from typing import Any

from django.contrib import admin
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.http import urlencode

from control.admin.base import ReadOnlyAdmin, one_of
from control.models import Attempt, Review
from control.models.attempt_queries import BULKY, COMBINATION, ITERATION
from control.web.tags import score, usd
from runs.agents.failures import Failure
from runs.card.records.packet import Kind
from runs.files.text import excerpt, gist

_FILE_BYTES = 20_000
_STATE_FILES = (".json", ".jsonl")


def attempts_of(**run: int) -> str:
    return format_html('<a href="{}?{}">Attempts</a>', reverse("admin:control_attempt_changelist"), urlencode(run))


def _seen(column: str) -> list[str]:
    return list(Attempt.objects.exclude(**{column: ""}).order_by().values_list(column, flat=True).distinct())


class IdsFirst(Paginator[Attempt]):
    """Sorts and skips ids, which an index holds, and reads only the rows that are shown."""

    object_list: QuerySet[Attempt]

    def _get_page(self, rows: QuerySet[Attempt], number: int, paginator: Paginator[Attempt]) -> Page[Attempt]:
        shown = Attempt.objects.filter(pk__in=list(rows.values_list("pk", flat=True))).defer(*BULKY)
        joined = shown.select_related(*AttemptAdmin.list_select_related).defer("mission__source", "mission__settings")
        return Page(joined.order_by(*rows.query.order_by), number, paginator)


@admin.register(Attempt)
class AttemptAdmin(ReadOnlyAdmin):
    list_display = ["attempt", "kind", "outcome", "why", "failure", "scored", "cost", "worker", "route", "date"]
    list_filter = [
        "outcome",
        one_of("failure", lambda: Failure),
        one_of("worker", lambda: _seen("worker")),
        one_of("route", lambda: _seen("route")),
        "started_at",
        one_of("kind", lambda: (ITERATION, COMBINATION, *Kind)),
    ]
    list_select_related = ("experiment__project", "mission")
    ordering = ["-started_at"]
    sortable_by = ["scored", "cost", "date"]
    search_fields = ["notes", "summary"]
    search_help_text = "Searches the reason and the summary."
    fieldsets = [
        ("How it ended", {"fields": [("outcome", "failure", "agent_exit"), "notes", "summary", ("score", "commit")]}),
        (
            "Where it ran",
            {"fields": ["run", ("kind", "phase", "lane"), ("worker", "route"), ("started_at", "ended_at")]},
        ),
        ("Lineage", {"fields": [("parent_iter", "includes", "kept_in")]}),
        ("Steps", {"fields": ["steps_taken"], "classes": ["whole"]}),
        ("Files", {"fields": ["raw_files"], "classes": ["whole"]}),
        ("Fan-in and decisions", {"fields": ["consequences"], "classes": ["whole"]}),
    ]

    def get_paginator(self, request: HttpRequest, queryset: Any, per_page: int, *args: Any, **options: Any) -> Any:
        """The history page asks for one too."""
        return (IdsFirst if queryset.model is Attempt else Paginator)(queryset, per_page)

    def get_fieldsets(self, request: HttpRequest, obj: Any = None) -> Any:
        rows = [row for _, options in self.fieldsets for row in options["fields"]]
        shown = {name for row in rows for name in (row if isinstance(row, tuple) else [row])} | {"id", "steps"}
        rest = [field.name for field in Attempt._meta.fields if field.name not in shown]
        return [*self.fieldsets, ("Every other column", {"fields": rest, "classes": ["collapse"]})]

    def attempt(self, attempt: Attempt) -> str:
        return f"#{attempt.number} {attempt.experiment or attempt.mission}"

    def why(self, attempt: Attempt) -> str:
        return gist(attempt.notes)[:100]

    @admin.display(ordering="score", description="score")
    def scored(self, attempt: Attempt) -> str:
        return score(attempt.score, attempt.unit)

    @admin.display(ordering="usd")
    def cost(self, attempt: Attempt) -> str:
        return usd(attempt.usd, attempt.cost_basis)

    @admin.display(ordering="started_at", description="started")
    def date(self, attempt: Attempt) -> str:
        day = attempt.day.isoformat()
        return format_html('<a href="?day={0}" title="All of this day">{0}</a> {1}', day, f"{attempt.started_at:%H:%M}")

    def run(self, attempt: Attempt) -> str:
        owners = filter(None, (attempt.experiment, attempt.mission, attempt.card))
        links = ((reverse(f"admin:control_{o._meta.model_name}_change", args=[o.pk]), o) for o in owners)
        return format_html_join(" / ", '<a href="{}">{}</a>', links)

    def steps_taken(self, attempt: Attempt) -> str:
        events = list(attempt.events)
        took = [(after.ts - event.ts).total_seconds() for event, after in pairwise(events)]
        return render_to_string("admin/attempt_steps.html", {"events": list(zip_longest(events, took))})

    def raw_files(self, attempt: Attempt) -> str:
        """The state files come first. Output is cut at its start, since its end says why it failed."""
        own = sorted(attempt.files().values(), key=lambda path: path.suffix not in _STATE_FILES)
        files = [
            (path.name, path.stat().st_size, excerpt(path, _FILE_BYTES, from_end=path.suffix.startswith(".std")), True)
            for path in own
        ]
        if attempt.experiment:
            folder = attempt.experiment.folder
            shared = [folder.state, *([folder.round(attempt.fan_in.number)] if attempt.fan_in else [])]
            files[:0] = [
                (f"../{p.name}", p.stat().st_size, excerpt(p, _FILE_BYTES), False) for p in shared if p.exists()
            ]
        return render_to_string("admin/attempt_files.html", {"attempt": attempt, "files": files})

    def consequences(self, attempt: Attempt) -> str:
        decisions = {"Started by": attempt.dispatched_by, "Taken up by": attempt.consumed_by}
        context = {
            "attempt": attempt,
            "lanes": attempt.fan_in.attempts.only("number", "lane", "outcome", "score", "evidence", "notes", "fan_in")
            if attempt.fan_in
            else [],
            "decisions": [(how, row, json.dumps(row.record, indent=2)) for how, row in decisions.items() if row],
            "questions": attempt.questions.all(),
        }
        return render_to_string("admin/attempt_decisions.html", context)


@admin.register(Review)
class ReviewAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "author", "effect", "commit", "text"]
    list_filter = ["effect"]
    ordering = ["-id"]
    search_fields = ["author", "text", "commit"]
