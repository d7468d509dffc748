"""Loading the runs that the summary names, with only the columns that it reads."""

from collections.abc import Iterable
from functools import cache

from django.db.models import QuerySet

from control.models import Experiment, Mission
from control.services.morning.entries import Run

RunKey = tuple[type[Run], int]

_OF_EITHER = (
    *("status", "status_message", "dismissed_at", "project__path", "project__label"),
    *("pull_request", "pull_request_state", "unpushed", "delivery", "delivery_state"),
)
_OF_A_MISSION = ("title", "ended_at", "borrowed_branch")
_OF_AN_EXPERIMENT = (
    *("name", "flavor", "started_at", "stop_reason", "settings"),
    *("baseline_score", "best_score", "best_iter", "direction"),
)


@cache  # it is only ever filtered, which copies it
def rows_of(model: type[Run]) -> QuerySet[Run]:
    own = _OF_A_MISSION if model is Mission else _OF_AN_EXPERIMENT
    return model.objects.select_related("project").only(*_OF_EITHER, *own)


def load(keys: Iterable[RunKey]) -> dict[RunKey, Run]:
    """One that has been removed just now is left out."""
    wanted = list(keys)
    found: dict[RunKey, Run] = {}
    for model in (Experiment, Mission):
        if ids := [pk for kind, pk in wanted if kind is model]:
            found |= {(model, run.pk): run for run in rows_of(model).filter(pk__in=ids)}
    return found
