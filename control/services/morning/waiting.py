"""What waits for a person now, however long it has: the inbox, runs that stand still, and failed deliveries."""

from functools import cache
from itertools import chain, islice

from django.db.models import Q, QuerySet

from control.models import Experiment, Mission
from control.models.deliverable import DeliveryState
from control.models.missions import MissionStatus
from control.services import inbox
from control.services.inbox import InboxItem, ItemKind
from control.services.morning import run_rows
from control.services.morning.entries import Entry, NextAction, Run, Section, entry_of, resume, why
from runs.experiment.results.status import Status

# For each kind of the inbox's items: its state, what it is, and what to do.
_ITEMS = {
    ItemKind.QUESTION: ("blocked", "", "Answer"),
    ItemKind.CHANGE: ("review", "A change waits for approval.", "Review the change"),
    ItemKind.PLAN: ("proposed", "A plan waits for approval.", "Read the plan"),
    ItemKind.FOLLOW_UP: ("proposed", "A follow-up waits for approval.", "Decide"),
    ItemKind.SUGGESTION: ("proposed", "Proposed work waits for approval.", "Decide"),
}
_INCOMPLETE = (DeliveryState.FAILED, DeliveryState.PUSHED)


def section(in_the_inbox: int, limit: int) -> Section:
    """Runs that stand still come first, since each holds up all its work."""
    runs = [run for model in (Mission, Experiment) for run in _in_need(model).all()]
    with_items = inbox.missions_with_items() if any(run.status == MissionStatus.WAITING for run in runs) else set()
    still = [run for run in runs if _stands_still(run, with_items)]
    undelivered = [run for run in runs if _is_undelivered(run)]
    entries = chain(
        map(_still_entry, still),
        map(_inbox_entry, inbox.waiting_items(limit=limit)),
        map(_undelivered_entry, undelivered),
    )
    return Section(list(islice(entries, limit)), len(still) + in_the_inbox + len(undelivered))


@cache  # making the query takes longer than running it
def _in_need(model: type[Run]) -> QuerySet[Run]:
    is_still = Q(status__in=(MissionStatus.PAUSED, MissionStatus.WAITING))
    return run_rows.rows_of(model).filter(is_still | Q(delivery_state__in=_INCOMPLETE))


def _stands_still(run: Run, missions_with_items: set[int]) -> bool:
    """Whether it is paused, or waits for something that is not in the inbox."""
    return run.status == Status.PAUSED or (run.status == MissionStatus.WAITING and run.pk not in missions_with_items)


def _is_undelivered(run: Run) -> bool:
    return run.delivery_state in _INCOMPLETE and not run.pull_request_has_ended and not run.is_dismissed


def _still_entry(run: Run) -> Entry:
    action = resume(run) if run.status == Status.PAUSED else NextAction("Open it", run.get_absolute_url())
    return entry_of(run, words=why(run), action=action)


def _undelivered_entry(run: Run) -> Entry:
    words = f"Its delivery is not complete: {run.delivery[:400]}"
    action = NextAction("See to it", f"{run.get_absolute_url()}#delivery")
    return entry_of(run, state="unfinished", words=words, action=action)


def _inbox_entry(item: InboxItem) -> Entry:
    state, words, label = _ITEMS[item.kind]
    is_named_by_its_mission = item.kind is ItemKind.PLAN
    title = item.title
    if item.kind is ItemKind.QUESTION:
        title = item.card.title if item.card else "A question"
        words = item.title
    return Entry(
        kind=item.kind,
        id=item.id,
        title=title,
        place=item.mission.title if item.mission and not is_named_by_its_mission else "",
        url=item.url,
        state=state,
        words=words,
        action=NextAction(label, item.url, command=f"pawl inbox {item.id}"),
        at=item.since,
    )
