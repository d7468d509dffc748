"""Filling the row of a card's attempt from its runner's files."""

from functools import partial
from typing import Any

from django.utils import timezone

from control.fleet import card_events
from control.fleet.item_guard import ItemGuard, values_from
from control.models import Attempt, Mission
from control.models.failures import BackgroundTask
from runs.attempt.agent import AgentNote
from runs.attempt.events import LoggedEvent
from runs.card.records.context import Context
from runs.card.records.folder import AttemptFolder
from runs.card.records.packet import Report
from runs.files import documents, journal


def folder_of(attempt: Attempt) -> AttemptFolder:
    return AttemptFolder.of(attempt.mission_id or 0, attempt.number)


def take_in_progress(attempt: Attempt, folder: AttemptFolder) -> dict[str, Any]:
    """Save the attempt's new events, and return the columns that tell how far it has got."""
    events = [event for event, _ in journal.read(folder.events, LoggedEvent, skip_corrupt=True)]
    card_events.save_new(attempt, events)
    context = documents.load(folder.context, Context)
    note = AgentNote.beside(folder.path) or AgentNote()
    charged = note.spend.charged if note.spend else note.so_far
    return {
        "steps": [event.model_dump(mode="json") for event in events],
        "step": next((event.step for event in reversed(events) if event.step), ""),
        "context": context.model_dump(mode="json") if context else {},
        "charged_usd": charged.usd,
        "charged_tokens": charged.tokens,
    }


def charge_late(attempt: Attempt, spent: dict[str, Any]) -> None:
    """A result that comes too late decides nothing, but what its agent spent counts toward the caps."""
    Attempt.objects.filter(pk=attempt.pk).update(**spent)
    Mission.objects.filter(pk=attempt.mission_id or 0).touch(wake_at=timezone.now())


def rebuild() -> int:
    """Read the files of this machine's ended attempts again, and say how many."""
    guard = ItemGuard(BackgroundTask.REREAD_ATTEMPT)
    count = 0
    for attempt in Attempt.objects.filter(mission__isnull=False, ended_at__isnull=False):
        if guard.run(attempt, partial(_reread, attempt)):
            count += 1
    return count


def _reread(attempt: Attempt) -> bool:
    """Fill an ended attempt's row from its files. False if it has no result here, or one that came too late."""
    folder = folder_of(attempt)
    report = documents.load(folder.result, Report)
    known = attempt.reported
    if not report or not known or (report.end, report.notes) != (known.end, known.notes):
        return False
    with values_from(folder.path):
        columns = (
            take_in_progress(attempt, folder)
            | Attempt.columns(report.spend)
            | Attempt.ending(report, attempt.ended_at or timezone.now())
        )
        Attempt.objects.filter(pk=attempt.pk).update(**columns)
    return True
