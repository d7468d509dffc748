"""Making the rows that are copied from files agree with the files again."""

from django.db.models import F

from control.fleet import card_rows, projector
from control.models import Attempt, Experiment, Mission, Project
from control.services import audit


def rebuild() -> tuple[int, int]:
    """Read every run's files again, and return how many runs and attempts there are then.

    Rows keep their ids, and none is deleted for want of a file.
    """
    for project in Project.objects.all():
        projector.discover(project)
    for experiment in Experiment.objects.select_related("project"):
        _reread(experiment)
    card_rows.rebuild()
    Mission.objects.all().touch()
    runs = Experiment.objects.count() + Mission.objects.count()
    attempts = Attempt.objects.count()
    audit.record(audit.COMMAND_LINE, "rows.rebuilt", f"{runs} runs, {attempts} attempts")
    return runs, attempts


def catch_up() -> None:
    """Read what the experiments on this machine have written since their rows were last brought up to date."""
    for project in Project.objects.all():
        projector.discover(project)
    for experiment in Experiment.objects.select_related("project"):
        while not projector.sync(experiment):
            pass


def _reread(experiment: Experiment) -> None:
    if experiment.home.path.is_dir():
        row = Experiment.objects.filter(pk=experiment.pk)
        row.update(cursors={}, iter_in_progress=None, revision=F("revision") + 1)
    while not projector.sync(experiment):
        pass
