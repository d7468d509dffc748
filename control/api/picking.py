"""Picking some of an experiment's kept changes, and measuring what each is worth."""

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema
from pydantic import StrictInt

from control.api.common import ApiRequest
from control.api.experiments import ExperimentOut
from control.models import Experiment
from control.services import picking
from control.services.picking import Picking
from runs.experiment.picking.ablation_file import Ablation
from runs.experiment.picking.jobs import PickingJob

router = Router(tags=["experiments"])


class PickIn(Schema):
    numbers: list[StrictInt] = Field(description="The kept attempts' numbers in the experiment, not their ids.")


class PickingOut(Schema):
    is_measuring: bool
    job: PickingJob | None = Field(description="The last pick or ablation that the server was asked for.")
    ablation: Ablation | None
    is_stale: bool = Field(description="The branch or the scorer has changed since the ablation.")
    picked: ExperimentOut | None = Field(description="The experiment that the last pick made.")
    picked_numbers: list[int]


def _get(pk: int) -> Experiment:
    return get_object_or_404(Experiment.objects.select_related("project"), pk=pk)


@router.get("experiments/{int:pk}/picking", response=PickingOut)
def get_picking(request: ApiRequest, pk: int) -> Picking:
    return picking.of(_get(pk))


@router.post("experiments/{int:pk}/pick", response={202: PickingOut})
def pick(request: ApiRequest, pk: int, body: PickIn) -> Picking:
    """Start replaying kept attempts on today's target. The result comes in `picking`."""
    return picking.of(picking.pick(_get(pk), body.numbers, by=request.user))


@router.post("experiments/{int:pk}/ablate", response={202: PickingOut})
def ablate(request: ApiRequest, pk: int) -> Picking:
    """Start measuring each change's own share. The result comes in `picking`."""
    return picking.of(picking.ablate(_get(pk), by=request.user))
