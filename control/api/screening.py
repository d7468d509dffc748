from ninja import Field, Query, Router, Schema

from control.api.common import ApiRequest
from control.services import screenings
from control.services.calibration import Calibration

router = Router(tags=["screening"])


class TallyOut(Schema):
    name: str
    screened: int
    no_figure: int
    audited: int = Field(description="Those with both a figure and an auditor's verdict on the same commit.")
    not_audited: int = Field(description="Those with a figure and no verdict. Nothing is known of them.")
    passed: int
    sent_back: int = Field(description="By an auditor.")
    share_sent_back: float | None
    interval: tuple[float, float] | None = Field(description="Of 95%, for `share_sent_back`.")
    has_few_audits: bool
    mean_p_defect: float | None = Field(description="Of the audited.")
    screening_usd: float | None
    audit_usd: float | None = Field(description="What the audits of the audited cost.")
    cost_basis: str = Field(description="billed, estimated (if any part is) or unknown")


class CalibrationOut(Schema):
    total: TallyOut
    bands: list[TallyOut]
    accept_bars: list[TallyOut] = Field(description="For each `accept_below`, the changes below it.")
    reject_bars: list[TallyOut] = Field(description="For each `reject_from`, the changes from it up.")
    screeners: list[TallyOut]


@router.get("screening", response=CalibrationOut)
def get_screening(request: ApiRequest, query: Query[screenings.ScreeningQuery]) -> Calibration:
    """How the screeners' figures compare with the auditors' verdicts on the same commit."""
    return screenings.report(query)
