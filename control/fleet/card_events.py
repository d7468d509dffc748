"""The events.jsonl of a card's attempt, to rows."""

from django.db import transaction
from django.db.models import Max

from control.fleet.upsert import upsert
from control.models import Attempt, Event, Mission
from runs.attempt.events import CANARY_EVENT, LoggedEvent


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
        for event in logged[known:]:
            if event.kind == CANARY_EVENT:
                Mission.objects.filter(pk=attempt.mission_id or 0).update(warnings=event.message.splitlines())
