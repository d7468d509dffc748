"""What a snapshot looks like from outside: each card's state, and what the mission waits for."""

from dataclasses import dataclass
from datetime import datetime

from control.captain.decision import PendingDecision
from control.captain.progress import Stage
from control.captain.snapshot import Card, Snapshot
from control.models.cards import ABANDONED, SETTLED, CardState
from control.models.missions import ENDED, MissionStatus
from runs.files.text import join_truncated

_OF_STAGE = {Stage.REVIEW: CardState.REVIEW, Stage.CHOOSE: CardState.REVIEW, Stage.LAND: CardState.LANDING}


@dataclass(frozen=True)
class DerivedStatus:
    status: str
    message: str = ""
    wake_at: datetime | None = None


def state_of(snapshot: Snapshot, card: Card) -> str:
    if card.state in SETTLED or card.state == CardState.PROPOSED or not card.taken_up:
        return card.state
    if card.key in snapshot.asked:
        return CardState.REVIEW if card.progress.stage in (Stage.APPROVE, Stage.CHOOSE) else CardState.BLOCKED
    if not snapshot.needs_met(card):
        return CardState.BLOCKED if _lost_needs(snapshot, card) else CardState.WAITING
    if not card.remembered or _is_on_offer(card):
        return CardState.READY
    return _OF_STAGE.get(card.progress.stage, CardState.WORKING)


def next_step(snapshot: Snapshot, pending: PendingDecision | None) -> str:
    if snapshot.status in ENDED:
        return f"halt_{snapshot.status}"
    if pending:
        return "execute_task" if pending.orders else "advance"
    if snapshot.course.plan == "proposed":
        return "await_longway_approval"
    return "await_fan_in" if snapshot.tries else "await_operator"


def derive_status(snapshot: Snapshot, pending: PendingDecision | None, *, may_decide: bool) -> DerivedStatus:
    """Of a mission that is neither paused nor ended."""
    moving = MissionStatus.PLANNING if snapshot.course.plan == "wanted" else MissionStatus.ACTIVE
    if pending and may_decide:
        return DerivedStatus(moving, wake_at=snapshot.now)
    rests = {role: until for role, until in snapshot.course.rests.items() if until > snapshot.now}
    wake_at = min(rests.values(), default=None)
    needs = ["the next decision waits for Advance"] if pending else _for_a_person(snapshot)
    for role, until in rests.items():
        what = "quota" if role in snapshot.course.limited else "its provider"
        needs.append(f"the {role} is waiting for {what} until {until:%Y-%m-%d %H:%M:%S} UTC")
    needs += sorted(
        {
            f"“{one.card}” waits for a worker labelled {join_truncated(list(one.wants))}"
            for one in snapshot.tries
            if one.wants
        }
    )
    claimed = any(
        card.state == CardState.WORKING and card.progress.offered and card.progress.claimed_by
        for card in snapshot.cards.values()
    )
    moves = any(not one.report for one in snapshot.tries) or (not pending and (rests or claimed))
    return DerivedStatus(moving if moves else MissionStatus.WAITING, "; ".join(needs), wake_at)


def _for_a_person(snapshot: Snapshot) -> list[str]:
    if snapshot.course.plan == "proposed":
        return ["the plan waits for approval"]
    cards = [card for card in snapshot.cards.values() if card.state not in SETTLED]
    proposed = [card.key for card in cards if card.state == CardState.PROPOSED]
    offered = [f"“{card.key}”" for card in cards if card.remembered and _is_on_offer(card)]
    stuck = [f"{card.key} needs {lost[0]}" for card in cards if (lost := _lost_needs(snapshot, card))]
    dead = [role.tier for role in snapshot.definition.roles.values() if role.tier and role.tier not in snapshot.tiers]
    reasons = (
        (
            snapshot.asks,
            f"{len(snapshot.asks)} question{'s wait' if len(snapshot.asks) > 1 else ' waits'} for an answer",
        ),
        (proposed, f"follow-ups wait for approval: {join_truncated(proposed)}"),
        (offered, f"an outside agent is yet to claim {join_truncated(offered)}"),
        (stuck, f"{join_truncated(stuck)}, which won't land. Retry that, or edit or cancel what needs it"),
        (dead, f"no route of the tier {join_truncated(dead)} is switched on"),
    )
    return [words for holds, words in reasons if holds]


def _lost_needs(snapshot: Snapshot, card: Card) -> list[str]:
    return [need for need in card.needs if snapshot.cards[need].state in ABANDONED]


def _is_on_offer(card: Card) -> bool:
    return card.progress.offered and not card.progress.claimed_by and not card.progress.runs_locally
