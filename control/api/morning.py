"""What has happened since the caller was last here."""

from datetime import datetime

from django.utils import timezone
from ninja import Field, Query, Router, Schema

from control.api.common import ApiRequest
from control.services.morning import summary, text, visits
from control.services.morning.entries import Cost, Morning, Section

router = Router(tags=["morning"])


class MorningQuery(Schema):
    since: str = Field("", description="Such as `12h`, or a time. Unset: the caller's last visit to the overview.")
    limit: int = Field(summary.SHOWN, ge=1, le=100, description="Entries of each section.")


class MorningOut(Schema):
    since: datetime
    until: datetime
    headline: str
    text: str = Field(description="All but the headline, for a terminal.")
    waiting: Section
    stopped: Section
    landed: Section
    changes: int = Field(description="That have landed.")
    spent: Cost = Field(description="By the agents that ended in this time.")
    at_work: int = Field(description="The runs that are going on.")
    spent_at_work: float

    @staticmethod
    def resolve_text(morning: Morning) -> str:
        return text.in_words(morning, with_commands=True)


@router.get("morning", response=MorningOut)
def get_morning(request: ApiRequest, query: Query[MorningQuery]) -> Morning:
    """What landed, was spent and stopped, and what waits for a person. It doesn't count as a visit."""
    now = timezone.now()
    start = visits.parse_since(query.since, now) if query.since else visits.last_visit(request.user, now)
    return summary.since(start, now, query.limit)
