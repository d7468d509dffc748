"""Making the rows that mirror files agree with the files again."""

from django.db import transaction
from django.db.models import F

from control.fleet import card_supervisor, projector
from control.models import Attempt, Experiment, Mission, Project
from control.services import audit


def rebuild() -> tuple[int, int]:
    """How many runs and attempts there are then. Rows keep their ids, and none is deleted for want of a file."""
    for project in Project.objects.all():
        projector.discover(project)
    for experiment in Experiment.objects.select_related("project"):
        _mirror(experiment)
    card_supervisor.rebuild()
    Mission.objects.all().touch()
    runs, attempts = Experiment.objects.count() + Mission.objects.count(), Attempt.objects.count()
    audit.record(audit.COMMAND_LINE, "rows.rebuilt", f"{runs} runs, {attempts} attempts")
    return runs, attempts


@transaction.atomic
def _mirror(experiment: Experiment) -> None:
    if experiment.home.path.is_dir():
        row = Experiment.objects.filter(pk=experiment.pk)
        row.update(cursors={}, iter_in_progress=None, revision=F("revision") + 1)
    while not projector.sync(experiment):
        pass
