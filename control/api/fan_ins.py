from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from ninja import Router, Schema
from ninja.pagination import paginate

from control.api.common import ApiRequest, Paged, given
from control.models import FanIn
from control.services.search import Id

router = Router(tags=["fan-ins"])


class FanInOut(Schema):
    id: int
    experiment_id: int | None
    mission_id: int | None
    card_id: int | None
    number: int
    completed: int
    failed: int
    cancelled: int
    lanes: list[dict[str, Any]]
    summary: str
    collapsed_at: datetime | None


@router.get("fan-ins", response=list[FanInOut])
@paginate(Paged)
def list_fan_ins(request: ApiRequest, experiment: Id | None = None, mission: Id | None = None) -> QuerySet[FanIn]:
    return FanIn.objects.filter(**given(experiment_id=experiment, mission_id=mission))
