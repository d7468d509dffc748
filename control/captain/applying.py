"""Taking decisions for a mission, one transaction each, until there is none to take."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from django.db import transaction
from django.utils import timezone

from control.captain import export, writing
from control.captain.decide import decide
from control.captain.decision import PendingDecision
from control.captain.loading import load
from control.captain.snapshot import Snapshot
from control.captain.status import derive_status, next_step, state_of
from control.models import Mission, TaskCard
from control.models.missions import MissionStatus
from runs.errors import PawlError, explain
from runs.files.text import printable


@contextmanager
def locked(pk: int) -> Iterator[Mission]:
    """Whoever changes a mission or its cards holds its row, so that no decision rests on a stale snapshot."""
    with transaction.atomic():
        mission = Mission.objects.select_for_update(of=["self"]).select_related("project").defer("source").get(pk=pk)
        mission.wake_at, mission.revision = timezone.now(), mission.revision + 1
        yield mission
        mission.save()


def run(pk: int) -> None:
    try:
        while _turn(pk):
            pass
    except PawlError as error:  # such as a branch that is checked out, or a refused push
        with locked(pk) as mission:
            mission.status, mission.status_message = MissionStatus.PAUSED, printable(explain(error))
            mission.wake_at = None


def apply(mission: Mission, decision: PendingDecision) -> bool:
    """Whether another decision may follow at once."""
    before = next_step(decision.snapshot, decision)
    row = writing.write(mission, decision)
    snapshot = load(mission, timezone.now())
    pending = decide(snapshot)
    goes_on = _settle(mission, snapshot, pending)
    after = {"next_step": mission.next_step, "can_advance": pending is not None}
    row.record = export.evidence(decision, row, before, after, timezone.now())
    row.save(update_fields=["record"])
    transaction.on_commit(partial(export.export, row), robust=True)
    return goes_on


def _turn(pk: int) -> bool:
    with locked(pk) as mission:
        snapshot = load(mission, timezone.now())
        decision = decide(snapshot)
        # A cap on spending doesn't wait for Advance.
        if decision is None or not (_may_decide(mission) or decision.halted):
            return _settle(mission, snapshot, decision)
        mission.advances = max(mission.advances - (not decision.halted), 0)
        return apply(mission, decision)


def _may_decide(mission: Mission) -> bool:
    return mission.definition.progression == "auto" or mission.advances > 0


def _settle(mission: Mission, snapshot: Snapshot, pending: PendingDecision | None) -> bool:
    changed = defaultdict(list)
    for card in snapshot.cards.values():
        if (state := state_of(snapshot, card)) != card.state:
            changed[state].append(card.id)
    for state, ids in changed.items():
        TaskCard.objects.filter(pk__in=ids).update(state=state)
    mission.next_step, mission.wake_at = next_step(snapshot, pending), None
    if mission.is_live:
        found = derive_status(snapshot, pending, may_decide=_may_decide(mission))
        mission.status, mission.status_message, mission.wake_at = found.status, found.message, found.wake_at
    return pending is not None and _may_decide(mission)
