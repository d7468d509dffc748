"""Taking decisions for a mission, one transaction each, until there is none to take."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from django.db import transaction
from django.utils import timezone

from control.captain import export, holds, writing
from control.captain.decide import decide
from control.captain.decision import PendingDecision
from control.captain.loading import load
from control.captain.snapshot import MissionSnapshot
from control.captain.status import DerivedStatus, derive_status, next_step, state_of
from control.models import Mission, TaskCard
from control.models.missions import MissionStatus, PauseCause
from control.notifications import missions as notices
from runs.errors import PawlError, explain
from runs.files.text import printable


@contextmanager
def locked(pk: int) -> Iterator[Mission]:
    """Lock the mission's row, and save it afterwards.

    Whoever changes a mission or its cards does so in here, so that no decision rests on a stale snapshot.
    Nothing in here may call git: that is a `BranchMove`.
    """
    with transaction.atomic():
        rows = Mission.objects.select_for_update(of=["self"], no_key=True)  # rows that refer to it can still be added
        mission = rows.select_related("project").defer("source").get(pk=pk)
        mission.wake_at = timezone.now()
        mission.revision += 1
        yield mission
        mission.save()


def run(pk: int) -> None:
    """Take every decision that is due. The mission pauses at an error that a person must mend."""
    try:
        while _take_one_decision(pk):
            pass
    except PawlError as error:
        with locked(pk) as mission:
            mission.wake_at = None
            if not mission.has_ended:  # it may have been cancelled since the error
                pause_for(mission, error)


def pause_for(mission: Mission, error: PawlError | OSError) -> None:
    """Pause a locked mission at an error that a person must mend."""
    mission.set_status(MissionStatus.PAUSED, printable(explain(error)), pause_cause=PauseCause.ERROR)
    notices.announce_status(mission)


def apply(mission: Mission, decision: PendingDecision) -> bool:
    """Write a decision and its evidence. Returns whether another decision may follow at once."""
    before = next_step(decision.snapshot, decision)
    row = writing.write(mission, decision)
    snapshot = load(mission, timezone.now())
    pending = decide(snapshot)
    goes_on = _update_status(mission, snapshot, pending)
    after = {"next_step": mission.next_step, "can_advance": pending is not None}
    row.record = export.evidence(decision, row, before, after, timezone.now())
    row.save(update_fields=["record"])
    transaction.on_commit(partial(export.export_if_possible, row))
    return goes_on


def _take_one_decision(pk: int) -> bool:
    """Returns whether another decision may follow at once."""
    with locked(pk) as mission:
        snapshot = load(mission, timezone.now())
        decision = decide(snapshot)
        if decision and decision.halted:  # a cap on spending doesn't wait for Advance
            return apply(mission, decision)
        allowed = decision if _may_decide(mission) else None
        if mission.is_live and (held := holds.hold(mission, allowed, snapshot.now)):
            _update_status(mission, snapshot, decision, held)
            return False
        if decision and allowed:
            mission.advances = max(mission.advances - 1, 0)
            return apply(mission, decision)
        return _update_status(mission, snapshot, decision)


def _may_decide(mission: Mission) -> bool:
    return mission.definition.progression == "auto" or mission.advances > 0


def _update_status(
    mission: Mission, snapshot: MissionSnapshot, pending: PendingDecision | None, held: DerivedStatus | None = None
) -> bool:
    """Bring the mission's status and its cards' states up to date. Returns whether `pending` may be taken now."""
    _update_card_states(snapshot)
    mission.next_step = next_step(snapshot, pending)
    mission.wake_at = None if mission.has_ended else snapshot.mission_state.coming_deadline(snapshot.now)
    if mission.is_live:
        found = held or derive_status(snapshot, pending, may_decide=_may_decide(mission))
        mission.set_status(found.status, found.message)
        mission.wake_at = min(filter(None, (found.wake_at, mission.wake_at)), default=None)
        notices.announce_status(mission)
    return pending is not None and _may_decide(mission)


def _update_card_states(snapshot: MissionSnapshot) -> None:
    changed = defaultdict(list)
    for card in snapshot.cards.values():
        if (state := state_of(snapshot, card)) != card.state:
            changed[state].append(card.id)
    for state, ids in changed.items():
        TaskCard.objects.filter(pk__in=ids).update(state=state)
