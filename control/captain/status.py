"""What a snapshot looks like from outside: each card's state, and what the mission waits for."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

from control.captain.decision import PendingDecision
from control.captain.snapshot import Card, MissionSnapshot, OpenAttempt
from control.models.cards import ABANDONED, SETTLED, CardState
from control.models.missions import ENDED, MissionStatus
from control.models.progress import PlanState, Stage
from runs.files.text import join_truncated
from runs.project.screening import SCREENER

_MOST_WAITS = 5
_STATE_OF_STAGE = {
    Stage.SCREEN: CardState.REVIEW,
    Stage.REVIEW: CardState.REVIEW,
    Stage.CHOOSE: CardState.REVIEW,
    Stage.LAND: CardState.LANDING,
}


@dataclass(frozen=True)
class DerivedStatus:
    status: str
    message: str = ""
    wake_at: datetime | None = None


def state_of(snapshot: MissionSnapshot, card: Card) -> str:
    """The state that the card should show now."""
    if card.state in SETTLED or card.state == CardState.PROPOSED or not card.taken_up:
        return card.state
    if card.key in snapshot.held_by_a_question:
        return CardState.REVIEW if card.progress.stage in (Stage.APPROVE, Stage.CHOOSE) else CardState.BLOCKED
    if not snapshot.needs_met(card):
        return CardState.BLOCKED if _abandoned_needs(snapshot, card) else CardState.WAITING
    if not card.has_started or _is_on_offer(card):
        return CardState.READY
    return _STATE_OF_STAGE.get(card.progress.stage, CardState.WORKING)


def next_step(snapshot: MissionSnapshot, pending: PendingDecision | None) -> str:
    """Name what comes next, in the words of the exported decisions. Pawl itself decides nothing from it."""
    if snapshot.status in ENDED:
        return f"halt_{snapshot.status}"
    if pending:
        return "execute_task" if pending.orders else "advance"
    if snapshot.mission_state.plan == PlanState.PROPOSED:
        return "await_longway_approval"
    return "await_fan_in" if snapshot.attempts else "await_operator"


def derive_status(snapshot: MissionSnapshot, pending: PendingDecision | None, *, may_decide: bool) -> DerivedStatus:
    """Work out the status of a mission that is neither paused nor ended."""
    moving = MissionStatus.PLANNING if snapshot.mission_state.plan == PlanState.WANTED else MissionStatus.ACTIVE
    if pending and may_decide:
        return DerivedStatus(moving, wake_at=snapshot.now)
    rests = {role: until for role, until in snapshot.mission_state.rests.items() if until > snapshot.now}
    waits = ["the next decision waits for Advance"] if pending else _waits_for_a_person(snapshot)
    if snapshot.is_past_deadline:
        waits.insert(0, f"{snapshot.end_of_spending}, so no agent starts")
        rests = {}
    for role, until in rests.items():
        what = "quota" if role in snapshot.mission_state.limited else "its provider"
        waits.append(f"the {role} is waiting for {what} until {until:%Y-%m-%d %H:%M:%S} UTC")
    waits += waits_of_attempts(snapshot.attempts)
    has_attempt_in_flight = any(not (attempt.report or attempt.waits_for_a_person) for attempt in snapshot.attempts)
    goes_on_unaided = not pending and (rests or any(map(_is_claimed, snapshot.cards.values())))
    status = moving if has_attempt_in_flight or goes_on_unaided else MissionStatus.WAITING
    moments = [*rests.values(), snapshot.mission_state.coming_deadline(snapshot.now)]
    return DerivedStatus(status, "; ".join(waits), wake_at=min(filter(None, moments), default=None))


def waits_of_attempts(attempts: list[OpenAttempt]) -> list[str]:
    """One clause for each thing that attempts without a report wait for, naming the cards that wait for it."""
    names_by_wait: dict[str, dict[str, None]] = defaultdict(dict)  # the inner keys are an ordered set
    for attempt in attempts:
        if not attempt.report and (wait := _wait_of(attempt)):
            names_by_wait[wait][f"“{attempt.card}”" if attempt.card else "the planner"] = None
    clauses = [
        f"{join_truncated(list(names))} {'waits' if len(names) == 1 else 'wait'} for {wait}"
        for wait, names in names_by_wait.items()
    ]
    if len(clauses) > _MOST_WAITS:
        return [*clauses[:_MOST_WAITS], "others wait too, as their attempts' pages say"]
    return clauses


def _waits_for_a_person(snapshot: MissionSnapshot) -> list[str]:
    if snapshot.mission_state.plan == PlanState.PROPOSED:
        return ["the plan waits for approval"]
    cards = [card for card in snapshot.cards.values() if card.state not in SETTLED]
    waits = []
    if count := len(snapshot.questions):
        waits.append("1 question waits for an answer" if count == 1 else f"{count} questions wait for an answer")
    proposed = [card.key for card in cards if card.state == CardState.PROPOSED]
    if proposed and snapshot.mission_state.plan == PlanState.WANTED:
        waits += [] if snapshot.attempts else ["the cards that were added by hand can be approved as the plan"]
    elif proposed:
        waits.append(f"follow-ups wait for approval: {join_truncated(proposed)}")
    if offered := [f"“{card.key}”" for card in cards if card.has_started and _is_on_offer(card)]:
        waits.append(f"an outside agent is yet to claim {join_truncated(offered)}")
    if stuck := [f"{card.key} needs {lost[0]}" for card in cards if (lost := _abandoned_needs(snapshot, card))]:
        waits.append(f"{join_truncated(stuck)}, which won't land. Retry that, or edit or cancel what needs it")
    awaited = [role for name, role in snapshot.definition.roles.items() if name != SCREENER]
    tiers = dict.fromkeys(tier for role in awaited for tier in role.ladder)
    if switched_off := [tier for tier in tiers if tier not in snapshot.tiers]:
        waits.append(f"no route of the tier {join_truncated(switched_off)} is switched on")
    return waits


def _wait_of(attempt: OpenAttempt) -> str:
    """What it waits for. That it needs a label is known before the scheduler has looked."""
    if attempt.wants and not attempt.waits_for:
        return f"a worker labelled {join_truncated(list(attempt.wants))}"
    return attempt.waits_for


def _abandoned_needs(snapshot: MissionSnapshot, card: Card) -> list[str]:
    return [need for need in snapshot.needs_of(card) if snapshot.cards[need].state in ABANDONED]


def _is_on_offer(card: Card) -> bool:
    return card.progress.offered and not card.progress.claimed_by and not card.progress.runs_locally


def _is_claimed(card: Card) -> bool:
    if card.state != CardState.WORKING:
        return False
    return card.progress.stage is Stage.WORK and card.progress.offered and bool(card.progress.claimed_by)
