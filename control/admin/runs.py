from django.contrib import admin
from django.template.loader import render_to_string

from control.admin.base import ReadOnlyAdmin
from control.models import Attempt, Event, Experiment, Project
from runs.experiment import state
from runs.files.text import excerpt


@admin.register(Project)
class ProjectAdmin(ReadOnlyAdmin):
    list_display = ["name", "path", "created_at"]
    search_fields = ["path"]


@admin.register(Experiment)
class ExperimentAdmin(ReadOnlyAdmin):
    list_display = ["name", "project", "status", "iterations_completed", "baseline_score", "best_score"]
    list_filter = ["status", "project"]
    search_fields = ["name", "description", "project__path"]


@admin.register(Attempt)
class AttemptAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "outcome", "score", "failure", "usd", "diff_lines", "worker", "started_at"]
    list_filter = ["outcome", "failure", "started_at", "experiment__name"]
    list_select_related = ["experiment__project", "mission"]
    ordering = ["-id"]
    readonly_fields = ["steps_taken", "raw_files"]
    exclude = ["steps"]
    search_fields = ["notes", "summary", "commit", "experiment__name"]

    def steps_taken(self, attempt: Attempt) -> str:
        events = (
            attempt.experiment.events.filter(iter=attempt.number)
            if attempt.experiment
            else map(state.Event.model_validate, attempt.steps)
        )
        return render_to_string("admin/attempt_steps.html", {"events": events})

    def raw_files(self, attempt: Attempt) -> str:
        files = [(name, path.stat().st_size, excerpt(path, 20_000)) for name, path in attempt.files().items()]
        return render_to_string("admin/attempt_files.html", {"attempt": attempt, "files": files})


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["experiment", "seq", "ts", "kind", "iter", "step", "message"]
    list_filter = ["kind", "experiment__name"]
    list_select_related = ["experiment__project"]
    ordering = ["-id"]
    search_fields = ["message", "step"]
