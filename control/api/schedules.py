from datetime import datetime

from django.db.models import QuerySet
from ninja import Field, Router, Schema
from ninja.pagination import paginate

from control.api.common import ApiRequest, Paged, given
from control.models import ScheduledWork
from control.models.schedules import ScheduleKind
from control.services.search import Id

router = Router(tags=["schedules"])


class TimingOut(Schema):
    cron: str
    timezone: str


class ScheduleOut(Schema):
    id: int
    project_id: int
    kind: ScheduleKind
    name: str
    times: list[TimingOut]
    next_at: datetime
    problem: str
    fired_at: datetime | None
    outcome: str = Field(description="Of its last firing: started, skipped or failed. Empty before the first.")
    message: str
    mission_id: int | None
    experiment_id: int | None


@router.get("schedules", response=list[ScheduleOut])
@paginate(Paged)
def list_schedules(request: ApiRequest, project: Id | None = None) -> QuerySet[ScheduledWork]:
    """They are written in each repository's project file."""
    return ScheduledWork.objects.in_force().filter(**given(project_id=project))
