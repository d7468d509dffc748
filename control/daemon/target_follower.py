"""Keeping up, with nobody asking, how the runs' branches stand."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from django.db.models import Q

from control.delivery import standing
from control.delivery.standing import Run
from control.fleet.item_guard import ItemGuard
from control.models import Experiment, Mission, Project
from control.models.deliverable import HAS_OPEN_PULL_REQUEST
from control.models.failures import BackgroundTask
from control.models.missions import ENDED
from runs.experiment.results.status import Status
from runs.git.history import branch_stamp

_TURN = 15  # seconds between two questions to a remote
_STILL_OF_INTEREST = timedelta(hours=1)  # a run that was looked at, whose page may be open


@dataclass(frozen=True)
class _Followed:
    run: Run
    sign: object  # it is looked at whenever this differs


class TargetFollower:
    """Runs that are live, or have an open pull request, are looked at in each turn, and as soon as their branch moves.

    Any other that was lately looked at is looked at again when its row changes, as it does at a landing or a push.
    """

    def __init__(self) -> None:
        self._guard = ItemGuard(BackgroundTask.COMPARE_BRANCHES)
        self._signs: dict[str, object] = {}  # by the run's address, as of its last look

    def tick(self, now: datetime) -> None:
        due = self.due(now)
        self._guard.run_each_aside(due, lambda project: self.look(due[project]))

    def due(self, now: datetime) -> dict[Project, list[_Followed]]:
        due = defaultdict(list)
        for each in _followed(now):
            if self._signs.get(each.run.get_absolute_url()) != each.sign and not each.run.project.is_missing:
                due[each.run.project].append(each)
        return due

    def look(self, of_one_project: list[_Followed]) -> None:
        standing.look_at_each(each.run for each in of_one_project)
        self._signs |= {each.run.get_absolute_url(): each.sign for each in of_one_project}


def _followed(now: datetime) -> list[_Followed]:
    kinds = (
        (Mission.objects.defer("source", "course"), ~Q(status__in=ENDED)),
        (Experiment.objects.defer("settings", "guidance"), Q(status__in=(Status.RUNNING, Status.QUEUED))),
    )
    turn = now.timestamp() // _TURN
    followed = []
    for rows, is_live in kinds:
        runs = rows.select_related("project")
        for run in runs.filter(is_live | HAS_OPEN_PULL_REQUEST):
            followed.append(_Followed(run, (turn, branch_stamp(Path(run.project.path), run.branch))))
        for run in runs.exclude(is_live | HAS_OPEN_PULL_REQUEST).filter(looked_at__gt=now - _STILL_OF_INTEREST):
            followed.append(_Followed(run, run.revision))
    return followed
