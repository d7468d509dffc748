"""What a program needs to follow a mission, and to ask before it cancels one."""

from django.shortcuts import get_object_or_404
from ninja import Router, Schema

from control.api.common import ApiRequest
from control.models import Mission
from control.services import consequences, mission_news
from control.services.mission_news import MissionNews
from control.services.search import Id

router = Router(tags=["missions"])


class CancellationOut(Schema):
    question: str


@router.get("missions/{int:pk}/news", response=MissionNews)
def get_mission_news(request: ApiRequest, pk: int, decision: Id | None = None, event: Id | None = None) -> MissionNews:
    """Its status, and the lines since the `last_decision` and `last_event` of an earlier reply. Cheap to poll."""
    return mission_news.since(get_object_or_404(Mission.objects.only("pk"), pk=pk).pk, decision, event)


@router.get("missions/{int:pk}/cancellation", response=CancellationOut)
def get_cancellation(request: ApiRequest, pk: int) -> CancellationOut:
    """What cancelling it would end, as a question for a person."""
    return CancellationOut(question=consequences.of_cancelling_mission(get_object_or_404(Mission, pk=pk)))
