"""The events.jsonl of a card's attempt, to rows."""

from django.db import transaction
from django.db.models import Max

from control.fleet.upsert import upsert
from control.models import Attempt, Event, Mission
from runs.agents.settings import NO_PRICE
from runs.attempt.events import CANARY_EVENT, LoggedEvent

_MOST_WARNINGS = 20


def save_new(attempt: Attempt, logged: list[LoggedEvent]) -> None:
    """Add the events that have no row yet. They are numbered across the mission, so a reader can follow them all."""
    known = attempt.events.count()
    if known >= len(logged):
        return
    with transaction.atomic():
        Mission.objects.filter(pk=attempt.mission_id or 0).touch()  # locks its row, so no number is given twice
        last = Event.objects.filter(mission=attempt.mission_id).aggregate(last=Max("seq", default=0))["last"]
        rows = [
            Event.columns(event) | {"mission_id": attempt.mission_id, "iter": attempt.number, "seq": seq}
            for seq, event in enumerate(logged[known:], last + 1)
        ]
        upsert(Event, rows, unique=["mission_id", "seq"])
        if about_checks := [event for event in logged[known:] if event.kind in (CANARY_EVENT, "warning")]:
            _update_warnings(attempt.mission_id or 0, about_checks)


def _update_warnings(mission_id: int, events: list[LoggedEvent]) -> None:
    """The mission shows what its latest canary found, and what its attempts have warned of since.

    A warning of a missing price is not about the checks, so it stays.
    """
    mission = Mission.objects.filter(pk=mission_id)
    warnings = mission.values_list("warnings", flat=True).get()
    for event in events:
        if event.kind == CANARY_EVENT:
            warnings = [*(kept for kept in warnings if kept.startswith(NO_PRICE)), *event.message.splitlines()]
        else:
            warnings.append(event.message.partition("\n")[0])
    mission.update(warnings=list(dict.fromkeys(warnings))[:_MOST_WARNINGS])
