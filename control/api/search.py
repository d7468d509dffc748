from datetime import datetime

from django.utils import timezone
from ninja import Field, Query, Router, Schema
from ninja.pagination import paginate

from control.api.common import ApiRequest, Paged
from control.services import spending
from control.services.search import RunQuery, RunRow

router = Router(tags=["runs and spend"])


class RunOut(Schema):
    kind: str = Field(description="experiment or mission")
    id: int
    name: str
    project_id: int
    status: str
    started: datetime | None
    attempts: int
    usd: float | None
    cost_basis: str = Field("unknown", description="billed, estimated (if any part is) or unknown")
    gain: float | None
    is_implausible: bool = Field(False, description="A person should look at one of its changes.")


class SumsOut(Schema):
    name: str
    experiment_id: int | None
    mission_id: int | None
    attempts: int
    priced: int = Field(description="The attempts whose cost is known.")
    usd: float | None
    cost_basis: str = Field("unknown", description="billed, estimated (if any part is) or unknown")
    kept: int = Field(description="Merged attempts and landed cards.")
    usd_per_kept: float | None
    gain: float | None = Field(description="In shares of each experiment's baseline, added up.")


class SuccessOut(Schema):
    name: str
    cards: int = Field(description="Those that it landed, left to another, or that were given up.")
    landed: int
    success_rate: float | None
    usd: float | None = Field(description="Of its workers' attempts, without audits and plans.")
    cost_basis: str = Field("unknown", description="billed, estimated (if any part is) or unknown")
    unpriced: int = Field(description="The attempts whose cost is unknown.")
    usd_per_landed: float | None


class TierSuccessOut(SuccessOut):
    routes: list[SuccessOut]


class SpendingOut(Schema):
    total: SumsOut
    days: list[SumsOut]
    runs: list[SumsOut]
    routes: list[SumsOut]
    tiers: list[TierSuccessOut] = []


@router.get("runs", response=list[RunOut])
@paginate(Paged)
def list_runs(request: ApiRequest, query: Query[RunQuery]) -> list[RunRow]:
    """Experiments and missions together."""
    return query.rows()


@router.get("spend", response=SpendingOut)
def get_spend(request: ApiRequest, query: Query[spending.SpendQuery]) -> spending.Spending:
    return spending.report(query, timezone.now().date())
