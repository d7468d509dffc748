"""Starting a mission from a sentence."""

from django.shortcuts import get_object_or_404
from ninja import Field, Router, Schema

from control.api.common import ApiRequest
from control.api.missions import MissionDetail
from control.models import Mission, Project
from control.services import tasks

router = Router(tags=["missions"])


class TaskIn(Schema):
    text: str
    plan: bool = Field(False, description="Take the text as a goal, for which a planner proposes cards.")


@router.post("projects/{int:pk}/do", response={201: MissionDetail})
def start_task(request: ApiRequest, pk: int, body: TaskIn) -> Mission:
    """Start a mission whose one card is the text. All else comes from the project file."""
    return tasks.start(get_object_or_404(Project, pk=pk), body.text, by=request.user, plans_first=body.plan)
