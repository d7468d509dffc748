"""Dismissing a failed run, and removing a run or a repository."""

from typing import cast

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from control.api import experiments, missions, projects
from control.api.common import ApiRequest
from control.models import Experiment, Mission, Project
from control.services import removal
from control.services.removal_plans import Removable, RemovalPlan, plan_of

router = Router(tags=["removal"])


class RemovalOut(Schema):
    kind: str = Field(description="experiment, mission or repository")
    id: int
    name: str
    goes: list[str]
    stays: list[str]
    refusal: str = Field(description="Why it can't be removed now, with the remedy. Empty if it can.")


class DismissalOut(Schema):
    id: int
    is_dismissed: bool


def _add_removal(model: type[Removable], own: Router) -> None:
    """`own` is the router that has the row's other methods, since an address can be in only one."""
    name = model._meta.model_name

    @router.get(f"{name}s/{{int:pk}}/removal", response=RemovalOut, operation_id=f"plan_{name}_removal")
    def plan_removal(request: ApiRequest, pk: int) -> RemovalPlan:
        """What would go, and what would stay. It changes nothing."""
        return plan_of(cast(Removable, get_object_or_404(model, pk=pk)))

    @own.delete(f"{name}s/{{int:pk}}", response=RemovalOut, operation_id=f"remove_{name}")
    def remove(request: ApiRequest, pk: int) -> RemovalPlan:
        """Remove it for good. The repository, its branches and the record of what was spent stay."""
        return removal.remove(cast(Removable, get_object_or_404(model, pk=pk)), by=request.user)


def _add_dismissal(model: type[Experiment | Mission]) -> None:
    name = model._meta.model_name

    @router.post(f"{name}s/{{int:pk}}/dismiss", response=DismissalOut, operation_id=f"dismiss_{name}")
    def dismiss(request: ApiRequest, pk: int, undo: bool = False) -> Experiment | Mission:
        """Put its failure out of sight until it fails again. `undo` shows it again."""
        run = cast(Experiment | Mission, get_object_or_404(model, pk=pk))
        removal.dismiss(run, by=request.user, undo=undo)
        return run


_add_removal(Experiment, experiments.router)
_add_removal(Mission, missions.router)
_add_removal(Project, projects.router)
_add_dismissal(Experiment)
_add_dismissal(Mission)
