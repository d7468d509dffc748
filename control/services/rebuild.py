"""Making the rows that mirror files agree with the files again."""

from control.fleet import projector
from control.models import Project
from control.services import audit, inventory


def rebuild() -> tuple[int, int]:
    """How many runs and attempts there are then. Rows keep their ids, and none is deleted for want of a file."""
    runs = attempts = 0
    for project in Project.objects.all():
        projector.discover(project)
        for run in inventory.of(project):
            run.mirror()
            runs, attempts = runs + 1, attempts + run.attempts.count()
    audit.record(audit.COMMAND_LINE, "rows.rebuilt", f"{runs} runs, {attempts} attempts")
    return runs, attempts
