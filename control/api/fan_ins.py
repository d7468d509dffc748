from typing import Any

from django.db.models import QuerySet
from ninja import ModelSchema, Router
from ninja.pagination import paginate

from control.api.common import ApiRequest, Paged, given
from control.models import FanIn
from control.services.search import Id

router = Router(tags=["fan-ins"])


class FanInOut(ModelSchema):
    id: int
    experiment_id: int | None
    mission_id: int | None
    card_id: int | None
    lanes: list[dict[str, Any]]
    summary: str

    class Meta:
        model = FanIn
        fields = ["number", "completed", "failed", "cancelled", "collapsed_at"]


@router.get("fan-ins", response=list[FanInOut])
@paginate(Paged)
def list_fan_ins(request: ApiRequest, experiment: Id | None = None, mission: Id | None = None) -> QuerySet[FanIn]:
    return FanIn.objects.filter(**given(experiment_id=experiment, mission_id=mission))
