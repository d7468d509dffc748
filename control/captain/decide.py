"""The captain's rules, in order. No clock, database or process."""

from django.utils.text import capfirst

from control.captain import fan_in, outcomes, remainders
from control.captain.answers import take_answer
from control.captain.decision import Action, PendingDecision
from control.captain.dispatch import dispatch
from control.captain.snapshot import MissionSnapshot
from control.models.cards import SETTLED, CardState
from control.models.missions import LIVE, MissionStatus
from control.models.progress import PlanState, Stage
from runs.card.records.packet import Kind
from runs.files.text import join_truncated


def decide(snapshot: MissionSnapshot) -> PendingDecision | None:
    """The one next thing to do, if there is any."""
    if snapshot.status == MissionStatus.PAUSED:
        return _halt_spending(snapshot)
    if snapshot.status not in LIVE:
        return None
    rules = (
        take_answer,
        _halt_spending,
        _reclaim,
        _take_results,
        _finish_what_is_left,
        _take_up_follow_up,
        dispatch,
        _end_mission,
    )
    for rule in rules:
        if decision := rule(snapshot):
            return decision
    return None


def _halt_spending(snapshot: MissionSnapshot) -> PendingDecision | None:
    """Stop the agents at work once the budget is spent, or the deadline has passed."""
    spenders = [attempt for attempt in snapshot.attempts if attempt.role and not attempt.report and not attempt.halt]
    why = snapshot.end_of_spending
    if not (spenders and why):
        return None
    decision = PendingDecision.about(snapshot, None, Action.HALT)
    decision.halted = spenders
    return decision.say(f"{capfirst(why)}, so the agents at work are stopped.")


def _reclaim(snapshot: MissionSnapshot) -> PendingDecision | None:
    """Take back an attempt whose runner died, or whose agent fell silent."""
    dead = next((attempt for attempt in snapshot.attempts if attempt.report and attempt.report.reclaimed), None)
    if dead is None:
        return None
    decision = PendingDecision.about(snapshot, dead.card, Action.RECLAIM)
    decision.say(f"Attempt {dead.number} is reclaimed.")
    decision.reclaimed = True
    outcomes.take_result(decision, dead)
    return decision


def _take_results(snapshot: MissionSnapshot) -> PendingDecision | None:
    """Act on all of one card's ended attempts at once, so that lanes which end together make one fan-in."""
    first = next((attempt for attempt in snapshot.attempts if attempt.report), None)
    if first is None:
        return None
    decision = PendingDecision.about(snapshot, first.card, Action.TAKE_RESULT)
    for attempt in snapshot.attempts_of[first.card]:
        if attempt.report:
            outcomes.take_result(decision, attempt)
    if first.kind in (Kind.WORK, Kind.RECOVER) and not decision.progress.edited and fan_in.is_due(decision):
        fan_in.collapse(decision)
    return decision


def _finish_what_is_left(snapshot: MissionSnapshot) -> PendingDecision | None:
    """Do what a reclaim, an answer or an edit has left to be done."""
    for card in snapshot.cards.values():
        if not card.has_started or card.state in SETTLED or card.key in snapshot.held_by_a_question:
            continue
        if card.progress.edited:
            if card.key not in snapshot.attempts_of:
                return _restart_edited(PendingDecision.about(snapshot, card.key, Action.REWORK))
            continue
        uncopied = PendingDecision(snapshot, card, card.progress, snapshot.mission_state)  # only to be read
        if fan_in.is_due(uncopied):
            decision = PendingDecision.about(snapshot, card.key, Action.COLLAPSE)
            decision.say(f"The work on “{card.key}” has ended.")
            fan_in.collapse(decision)
            return decision
    return None


def _restart_edited(decision: PendingDecision) -> PendingDecision:
    """Run a card again that a person has edited or retried. It is not charged for that."""
    progress = decision.progress
    reason = "A person has edited or retried the card. Check the work against it."
    progress.edited = False
    if decision.is_a_bare_merge:
        return decision.say(f"{decision.name} is merged again.")
    if progress.stage in (Stage.WORK, Stage.CHOOSE, Stage.COMBINE):
        fan_in.redo_lanes(decision, progress.lanes, reason)
    else:
        decision.rework(reason, "")
    return decision.say(f"{decision.name} goes back to its worker, and any verdict on it lapses.")


def _take_up_follow_up(snapshot: MissionSnapshot) -> PendingDecision | None:
    """Let an approved follow-up join the mission's cards."""
    for card in snapshot.cards.values():
        if not card.taken_up and card.state == CardState.WAITING:
            decision = PendingDecision.about(snapshot, card.key, Action.TAKE_UP)
            decision.took_up = True
            return decision.say(f"The approved follow-up “{card.key}” is taken up.")
    return None


def _end_mission(snapshot: MissionSnapshot) -> PendingDecision | None:
    """End the mission once every card is settled."""
    states = [card.state for card in snapshot.cards.values()]
    if snapshot.mission_state.plan != PlanState.APPROVED or snapshot.attempts or not SETTLED.issuperset(states):
        return None
    decision = PendingDecision.about(snapshot, None, Action.RESOLVE)
    done = states.count(CardState.DONE)
    if CardState.FAILED in states:
        decision.status = MissionStatus.FAILED
    elif done:
        decision.status = MissionStatus.COMPLETED
    else:
        decision.status = MissionStatus.CANCELLED
    decision.say(f"The mission has ended, with {done} of {len(states)} cards done.")
    if partly := [f"“{key}”" for key in remainders.landed_in_part(snapshot)]:
        decision.say(f"Only a part of {join_truncated(partly)} has landed.")
    return decision
