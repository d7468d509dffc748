from django.contrib import admin

from control.admin.attempts import attempts_of
from control.admin.base import ReadOnlyAdmin, one_of
from control.models import Event, Experiment, Project


@admin.register(Project)
class ProjectAdmin(ReadOnlyAdmin):
    list_display = ["name", "path", "created_at"]
    search_fields = ["path"]


@admin.register(Experiment)
class ExperimentAdmin(ReadOnlyAdmin):
    list_display = ["name", "project", "status", "attempt_count", "baseline_score", "best_score", "attempts"]
    list_filter = ["status", "project"]
    search_fields = ["name", "description", "project__path"]

    def attempts(self, experiment: Experiment) -> str:
        return attempts_of(experiment=experiment.pk)


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["experiment", "mission", "seq", "ts", "kind", "iter", "step", "message"]
    list_filter = [one_of("kind", lambda: ("step", "record", "note", "warning", "stop"))]
    list_select_related = ["experiment__project", "mission"]
    ordering = ["-id"]
    search_fields = ["message", "step"]
