from datetime import datetime

from ninja import Field, Router, Schema
from ninja.pagination import paginate

from control.api.common import ApiRequest, Paged
from control.fleet.leftovers import Swept
from control.models import Retention
from control.services import disk, health, retention

router = Router(tags=["system"])


class CheckOut(Schema):
    name: str
    level: health.Level
    words: str


class PlaceOut(Schema):
    name: str
    path: str
    size: int = Field(description="In bytes.")


class DiskOut(Schema):
    free: int
    total: int
    places: list[PlaceOut]


class RetentionIn(Schema):
    artifact_days: int | None = Field(description="Null is for ever, here and below.")
    ref_days: int | None
    checkout_days: int | None


class RetentionOut(RetentionIn):
    swept_at: datetime | None


class SweptOut(Schema):
    attempts: int = Field(description="How many lost their artifacts.")
    refs: int
    checkouts: int
    problems: list[str]


@router.get("system/checks", response=list[CheckOut])
@paginate(Paged)
def list_checks(request: ApiRequest) -> list[health.Check]:
    """What `pawl doctor` prints."""
    return health.everything()


@router.get("system/disk", response=DiskOut)
def get_disk(request: ApiRequest) -> disk.DiskUsage:
    return disk.usage()


@router.get("system/retention", response=RetentionOut)
def get_retention(request: ApiRequest) -> Retention:
    return Retention.current()


@router.put("system/retention", response=RetentionOut)
def set_retention(request: ApiRequest, body: RetentionIn) -> Retention:
    return retention.set_policy(**body.model_dump(), by=request.user)


@router.post("system/sweep", response=SweptOut)
def sweep(request: ApiRequest) -> Swept:
    """Apply the retention now, as the server does once an hour."""
    return retention.sweep_now(by=request.user)
