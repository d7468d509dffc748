"""What waits for a person now, however long it has: the inbox, runs that stand still, and failed deliveries."""

from itertools import chain, islice

from django.db.models import Q, QuerySet

from control.models import Experiment, Mission, Question, TaskCard
from control.models.deliverable import DeliveryState
from control.models.missions import MissionStatus
from control.services import inbox
from control.services.inbox import InboxItem, ItemKind
from control.services.morning.entries import Entry, NextAction, Run, Section, entry_of, resume, why
from runs.experiment.results.status import Status

# For each kind of the inbox's items: its state, what it is, and what to do.
_ITEMS = {
    ItemKind.QUESTION: ("blocked", "A question waits for an answer.", "Answer"),
    ItemKind.CHANGE: ("review", "A change waits for approval.", "Review the change"),
    ItemKind.PLAN: ("proposed", "A plan waits for approval.", "Read the plan"),
    ItemKind.FOLLOW_UP: ("proposed", "A follow-up waits for approval.", "Decide"),
    ItemKind.SUGGESTION: ("proposed", "Proposed work waits for approval.", "Decide"),
}
_IS_UNDELIVERED = Q(delivery_state__in=(DeliveryState.FAILED, DeliveryState.PUSHED), dismissed_at=None) & ~Q(
    pull_request_state__in=("merged", "closed")
)


def section(limit: int) -> Section:
    """Runs that stand still come first, since each holds up all its work."""
    missions = Mission.objects.select_related("project").defer("source", "settings", "course")
    experiments = Experiment.objects.select_related("project")
    still: list[QuerySet[Run]] = [_standing_still(missions), experiments.filter(status=Status.PAUSED)]
    undelivered: list[QuerySet[Run]] = [missions.filter(_IS_UNDELIVERED), experiments.filter(_IS_UNDELIVERED)]
    entries = chain(
        (_still_entry(run) for rows in still for run in rows[:limit]),
        map(_inbox_entry, inbox.waiting_items(limit=limit)),
        (_undelivered_entry(run) for rows in undelivered for run in rows[:limit]),
    )
    count = inbox.waiting_count() + sum(rows.count() for rows in (*still, *undelivered))
    return Section(list(islice(entries, limit)), count)


def _standing_still(missions: QuerySet[Mission]) -> QuerySet[Mission]:
    """Those that are paused, or that wait for something which is not in the inbox."""
    in_the_inbox = (
        Q(pk__in=Question.objects.unanswered().values("mission"))
        | Q(pk__in=TaskCard.objects.undecided_follow_ups().values("mission"))
        | Q(pk__in=Mission.objects.awaiting_plan_approval().values("pk"))
    )
    return missions.filter(Q(status=MissionStatus.PAUSED) | (Q(status=MissionStatus.WAITING) & ~in_the_inbox))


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
    return Entry(
        kind=item.kind,
        id=item.id,
        title=item.title,
        place=item.mission.title if item.mission and not is_named_by_its_mission else "",
        url=item.url,
        state=state,
        words=words,
        action=NextAction(label, item.url, command=f"pawl inbox {item.id}"),
        at=item.since,
    )
