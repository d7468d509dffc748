"""What has happened in a mission since a program last asked. It takes a few queries, and no git."""

from dataclasses import dataclass

from django.db.models import Max

from control.models import Mission
from control.models.missions import MissionStatus
from control.services import inbox
from runs.attempt.canary.trial import STARTING


@dataclass(frozen=True)
class MissionNews:
    status: str
    status_message: str
    has_ended: bool
    is_idle: bool  # no runner of its is being followed
    is_delivering: bool  # it asks for a pull request, and the first try at that isn't over
    needs_a_person: bool  # it is paused, or it waits, with something in the inbox
    warnings: list[str]
    lines: list[str]
    last_decision: int
    last_event: int


def since(pk: int, decision: int | None, event: int | None) -> MissionNews:
    """The news after that decision and that event. With None, there is none of that kind, only where it ends."""
    mission = Mission.objects.defer("source", "settings", "course").get(pk=pk)
    last_decision = mission.decisions.aggregate(last=Max("number", default=0))["last"]
    last_event = mission.events.aggregate(last=Max("seq", default=0))["last"]
    lines: list[str] = []
    if decision is not None:
        decisions = mission.decisions.filter(number__gt=decision, number__lte=last_decision)
        lines += decisions.order_by("number").values_list("summary", flat=True)
    if event is not None and mission.events.filter(seq__gt=event, seq__lte=last_event, message=STARTING).exists():
        lines.append(STARTING)  # which can take minutes, with nothing else to show
    return MissionNews(
        status=mission.status,
        status_message=mission.status_message,
        has_ended=mission.has_ended,
        is_idle=not mission.attempts.filter(is_tended=True).exists(),
        is_delivering=_is_delivering(mission),
        needs_a_person=mission.status == MissionStatus.PAUSED
        or (mission.status == MissionStatus.WAITING and bool(inbox.waiting_items(mission, limit=1))),
        warnings=mission.warnings,
        lines=lines,
        last_decision=last_decision,
        last_event=last_event,
    )


def _is_delivering(mission: Mission) -> bool:
    is_wanted = mission.status == MissionStatus.COMPLETED and mission.wants_pull_request and not mission.borrowed_branch
    return is_wanted and mission.delivered != mission.tip and mission.delivery_retry_at is None
