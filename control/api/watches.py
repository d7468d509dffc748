from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from control.api.common import ApiRequest
from control.models import Experiment
from control.services import watches
from runs.experiment.watching.watch_file import Watch, read_watches

router = Router(tags=["experiments"])
_MOST_LISTED = 100


class WatchesOut(Schema):
    is_watching: bool
    count: int
    items: list[Watch] = Field(description=f"The latest {_MOST_LISTED}, newest first.")


@router.get("experiments/{int:pk}/watches", response=WatchesOut)
def list_watches(request: ApiRequest, pk: int) -> WatchesOut:
    """What each watch of the target saw, whoever ran it."""
    return _listed(get_object_or_404(Experiment, pk=pk))


@router.post("experiments/{int:pk}/watch", response={202: WatchesOut})
def watch(request: ApiRequest, pk: int) -> WatchesOut:
    """Start measuring the target. The result comes in `watches`."""
    return _listed(watches.start(get_object_or_404(Experiment, pk=pk), by=request.user))


def _listed(experiment: Experiment) -> WatchesOut:
    is_watching = watches.is_running(experiment)  # asked first, so that a watch which ends in between is listed
    found = read_watches(experiment.folder)
    return WatchesOut(is_watching=is_watching, count=len(found), items=found[::-1][:_MOST_LISTED])
