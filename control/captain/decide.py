"""The captain's rules, in order. No clock, database or process."""

from collections.abc import Iterator

from control.captain import fan_in, outcomes, packets
from control.captain.answers import take_answer
from control.captain.decision import PendingDecision
from control.captain.progress import Stage
from control.captain.snapshot import Card, QuestionKind, Snapshot
from control.models.cards import SETTLED, CardState
from control.models.missions import LIVE, MissionStatus
from runs.agents.budget import Caps
from runs.card.records.packet import Kind, Packet

_UNDER_WAY = (CardState.WORKING, CardState.REVIEW, CardState.LANDING)


def decide(snapshot: Snapshot) -> PendingDecision | None:
    """The one next thing to do, if there is any."""
    if snapshot.status not in LIVE:
        return _halt_spenders(snapshot) if snapshot.status == MissionStatus.PAUSED else None
    rules = (take_answer, _halt_spenders, _reclaim, _absorb, _carry_on, _take_up, _dispatch, _resolve)
    return next(filter(None, (rule(snapshot) for rule in rules)), None)


def _halt_spenders(snapshot: Snapshot) -> PendingDecision | None:
    spenders = [one for one in snapshot.tries if one.role and not one.report and not one.halt]
    if not (spenders and (reached := snapshot.cap.reached(snapshot.charged))):
        return None
    decision = PendingDecision.about(snapshot, None, "halt")
    decision.halted = spenders
    return decision.say(f"The budget is spent ({reached}), so the agents at work are stopped.")


def _reclaim(snapshot: Snapshot) -> PendingDecision | None:
    dead = next((one for one in snapshot.tries if one.report and one.report.reclaimed), None)
    if dead is None:
        return None
    decision = PendingDecision.about(snapshot, dead.card, "reclaim").say(f"Attempt {dead.number} is reclaimed.")
    decision.reclaimed = True
    outcomes.absorb(decision, dead)
    return decision


def _absorb(snapshot: Snapshot) -> PendingDecision | None:
    """All of one card's ended attempts at once, so that lanes which end together make one fan-in."""
    first = next((one for one in snapshot.tries if one.report), None)
    if first is None:
        return None
    decision = PendingDecision.about(snapshot, first.card, "take_result")
    for ended in snapshot.tries_of[first.card]:
        if ended.report:
            outcomes.absorb(decision, ended)
    if first.kind in (Kind.WORK, Kind.RECOVER) and not decision.progress.edited and fan_in.is_due(decision):
        fan_in.collapse(decision)
    return decision


def _carry_on(snapshot: Snapshot) -> PendingDecision | None:
    """What a reclaim, an answer or an edit has left to be done."""
    for card in snapshot.cards.values():
        if not card.remembered or card.state in SETTLED or card.key in snapshot.asked:
            continue
        decision = PendingDecision(snapshot, card, card.progress, snapshot.course)
        if card.progress.edited and card.key not in snapshot.tries_of:
            return _start_edited(PendingDecision.about(snapshot, card.key, "rework"))
        if not card.progress.edited and fan_in.is_due(decision):
            decision = PendingDecision.about(snapshot, card.key, "collapse").say(f"The work on “{card.key}” has ended.")
            fan_in.collapse(decision)
            return decision
    return None


def _start_edited(decision: PendingDecision) -> PendingDecision:
    progress, reason = decision.progress, "A person has edited or retried the card. Check the work against it."
    progress.edited = False
    if progress.stage in (Stage.WORK, Stage.CHOOSE, Stage.COMBINE):
        fan_in.redo(decision, progress.strands, reason)
    else:
        decision.rework(reason, "")
    return decision.say(f"{decision.name} goes back to its worker, and any verdict on it lapses.")


def _take_up(snapshot: Snapshot) -> PendingDecision | None:
    card = next((c for c in snapshot.cards.values() if not c.taken_up and c.state == CardState.WAITING), None)
    if card is None:
        return None
    decision = PendingDecision.about(snapshot, card.key, "take_up")
    decision.took_up = True
    return decision.say(f"The approved follow-up “{card.key}” is taken up.")


def _dispatch(snapshot: Snapshot) -> PendingDecision | None:
    free = _free_seats(snapshot)
    for decision in _might_start(snapshot, free):
        if launched := _launch(decision, free):
            return launched
    return None


def _free_seats(snapshot: Snapshot) -> int:
    """How many attempts may start now, by `max_parallel` and by what is free of the budget."""
    free = snapshot.definition.limits.max_parallel - sum(one.kind is not Kind.LAND for one in snapshot.tries)
    if free <= 0 or snapshot.cap == Caps() or snapshot.cap.reached(snapshot.charged):
        return free
    agents = 0  # that could start now, and so must share the budget
    for decision in _might_start(snapshot, free):
        agents += sum(1 for packet in _wanted(decision) if packet.role and snapshot.can_call_on(packet.role))
        if agents >= free:
            break
    return snapshot.funds.room_for(min(agents, free), stops_mid_run=snapshot.stops_mid_run) if agents else free


def _might_start(snapshot: Snapshot, free: int) -> Iterator[PendingDecision]:
    """A blank decision for the plan, or for each card that nothing holds up. Finishing comes before starting."""
    if snapshot.course.plan != "approved":
        if snapshot.course.plan == "wanted" and None not in snapshot.asked:
            yield PendingDecision.about(snapshot, None, "dispatch")
        return
    waiting = [
        card for card in snapshot.cards.values() if card.state not in SETTLED and card.state != CardState.PROPOSED
    ]
    for card in sorted(waiting, key=lambda card: card.state not in _UNDER_WAY):
        if _may_start(snapshot, card, free):
            yield PendingDecision.about(snapshot, card.key, "dispatch")


def _may_start(snapshot: Snapshot, card: Card, free: int) -> bool:
    if (free <= 0 and not card.remembered) or card.key in snapshot.asked or not snapshot.needs_met(card):
        return False
    return not (card.remembered and card.progress.edited)


def _launch(decision: PendingDecision, free: int) -> PendingDecision | None:
    snapshot, progress = decision.snapshot, decision.progress
    wanted = _wanted(decision)
    if wanted and wanted[0].kind is Kind.WORK and _is_held_back(decision, wanted[0]):
        return decision if decision.sentences else None
    if any(packet.role for packet in wanted):
        if any(ask.topic in (QuestionKind.BUDGET, QuestionKind.UNMETERED) for ask in snapshot.asks):
            return None
        if reached := snapshot.cap.reached(snapshot.charged):
            return _ask_for_more(snapshot, reached)
    possible = [packet for packet in wanted if not packet.role or snapshot.can_call_on(packet.role)]
    decision.orders = [packet for number, packet in enumerate(possible) if packet.kind is Kind.LAND or number < free]
    if not decision.orders:
        return None
    for packet in decision.orders:
        if packet.role:
            packet.budgets.allow(snapshot.funds.share(free), each=snapshot.definition.limits.each)
    first, lanes = decision.orders[0], ", ".join(packet.lane for packet in decision.orders if packet.lane)
    doing = {
        Kind.PLAN: "The planner starts",
        Kind.WORK: f"Work on {decision.name} starts ({first.phase.name}, attempt {progress.attempt})",
        Kind.REVIEW: f"An auditor starts on {decision.name}",
        Kind.RECOVER: f"An auditor reads what is left of {decision.name}",
        Kind.LAND: f"{decision.name} is being merged onto the branch's tip and checked",
    }[first.kind]
    return decision.say(doing + (f", in the lanes {lanes}" if lanes else ""))


def _wanted(decision: PendingDecision) -> list[Packet]:
    snapshot, progress = decision.snapshot, decision.progress
    busy = {one.lane for one in snapshot.tries_of.get(decision.card.key if decision.card else None, [])}
    if progress.stage is Stage.WORK:
        progress.strands = progress.strands or fan_in.fan_out(decision)
        return [packets.for_strand(decision, s) for s in progress.strands if not s.has_ended and s.id not in busy]
    is_landing = any(one.kind is Kind.LAND and one.phase == "land" for one in snapshot.tries)
    if busy or progress.stage is Stage.APPROVE or (progress.stage is Stage.LAND and is_landing):
        return []
    return [packets.for_stage(decision)]


def _is_held_back(decision: PendingDecision, packet: Packet) -> bool:
    """Whether the work waits for someone outside. Says so, the first time."""
    progress = decision.progress
    if packets.is_external(decision) and not progress.reported:
        if not progress.offered:
            progress.offered = decision.offered = True
            decision.say(f"{decision.name} waits for an outside agent.")
        return True
    writes = decision.phases[progress.phase].writes and not packet.reported
    if writes and (breaches := decision.snapshot.definition.approval.breaches(progress.assessed, progress.allowed)):
        text = f"{decision.name} is now assessed at {', '.join(breaches)}."
        decision.say(text).ask(
            QuestionKind.GUARDRAILS, f"{text} May its phase {packet.phase.name} write?", ("approve", "cancel")
        )
        return True
    return False


def _ask_for_more(snapshot: Snapshot, reached: str) -> PendingDecision:
    decision = PendingDecision.about(snapshot, None, "ask").say(f"The budget is spent ({reached}).")
    again = snapshot.definition.limits.whole.words
    text = f"The mission has spent its budget ({reached}). Extending it allows another {again}."
    decision.ask(QuestionKind.BUDGET, text, ("extend", "cancel"))
    return decision


def _resolve(snapshot: Snapshot) -> PendingDecision | None:
    states = [card.state for card in snapshot.cards.values()]
    if snapshot.course.plan != "approved" or snapshot.tries or not SETTLED.issuperset(states):
        return None
    decision, done = PendingDecision.about(snapshot, None, "resolve"), states.count(CardState.DONE)
    decision.status = MissionStatus.FAILED if CardState.FAILED in states else MissionStatus.COMPLETED
    decision.status = decision.status if done or CardState.FAILED in states else MissionStatus.CANCELLED
    return decision.say(f"The mission has ended, with {done} of {len(states)} cards done.")
