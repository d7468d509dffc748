"""The rule that starts attempts: which card is next, and how many may start."""

from collections.abc import Iterator

from control.captain import fan_in, packets
from control.captain.decision import Action, PendingDecision
from control.captain.snapshot import Card, MissionSnapshot
from control.models.cards import SETTLED, CardState
from control.models.progress import PlanState, Stage
from control.models.questions import QuestionKind
from runs.card.records.packet import Kind, Packet
from runs.durations import format_duration
from runs.files.text import join_truncated

_UNDER_WAY = (CardState.WORKING, CardState.REVIEW, CardState.LANDING)
_HOLD_ALL_AGENTS = (QuestionKind.BUDGET, QuestionKind.DEADLINE, QuestionKind.UNMETERED)


def dispatch(snapshot: MissionSnapshot) -> PendingDecision | None:
    """Start the attempts of the plan, or of the first card that can go on."""
    if any(question.kind is QuestionKind.CHECKS for question in snapshot.questions):
        return None
    taken = sum(attempt.kind is not Kind.LAND for attempt in snapshot.attempts)
    free = snapshot.definition.limits.max_parallel - taken
    candidates = _candidates(snapshot, free)
    for decision in candidates:
        if started := _start(decision, free):
            if started.offered:
                _offer_too(started, candidates, free)
            return started
    return None


def _offer_too(decision: PendingDecision, others: Iterator[PendingDecision], free: int) -> None:
    """Offer all outside cards that are ready at once, since each decision reads every card."""
    for other in others:
        if packets.is_external(other) and _start(other, free) and other.offered:
            decision.also_offered.append(other)
    if keys := [other.name for other in decision.also_offered]:
        decision.say(f"So {'does' if len(keys) == 1 else 'do'} {join_truncated(keys)}.")


def _candidates(snapshot: MissionSnapshot, free: int) -> Iterator[PendingDecision]:
    """A blank decision for the plan, or for each card that nothing holds up. Finishing comes before starting."""
    plan = snapshot.mission_state.plan
    if plan != PlanState.APPROVED:
        if plan == PlanState.WANTED and None not in snapshot.held_by_a_question:
            yield PendingDecision.about(snapshot, None, Action.DISPATCH)
        return
    waiting = [
        card for card in snapshot.cards.values() if card.state not in SETTLED and card.state != CardState.PROPOSED
    ]
    for card in sorted(waiting, key=lambda card: card.state not in _UNDER_WAY):
        if _may_start(snapshot, card, free):
            yield PendingDecision.about(snapshot, card.key, Action.DISPATCH)


def _may_start(snapshot: MissionSnapshot, card: Card, free: int) -> bool:
    if free <= 0 and not card.has_started:  # one that has started may want to land, which takes no seat
        return False
    if card.key in snapshot.held_by_a_question or not snapshot.needs_met(card):
        return False
    return not (card.has_started and (card.progress.edited or card.progress.awaits_outside_work))


def _start(decision: PendingDecision, free: int) -> PendingDecision | None:
    """Order as many of the card's attempts as fit, or ask for what they lack. None if there is nothing to do."""
    snapshot = decision.snapshot
    wanted = _wanted(decision)
    if wanted and wanted[0].kind is Kind.WORK and _is_held_back(decision, wanted[0]):
        return decision if decision.sentences else None
    if any(packet.role for packet in wanted):
        if any(question.kind in _HOLD_ALL_AGENTS for question in snapshot.questions):
            return None
        if snapshot.is_past_deadline:
            return _ask_for_more_time(snapshot)
        if reached := snapshot.cap.reached(snapshot.charged):
            return _ask_for_more_budget(snapshot, reached)
    possible = [packet for packet in wanted if _can_be_queued(snapshot, packet)]
    decision.orders = [packet for number, packet in enumerate(possible) if packet.kind is Kind.LAND or number < free]
    if not decision.orders:
        return None
    return decision.say(_describe_orders(decision))


def _can_be_queued(snapshot: MissionSnapshot, packet: Packet) -> bool:
    """A screening read always can, since the scheduler ends one whose routes are away."""
    return not packet.role or packet.kind is Kind.SCREEN or snapshot.can_call_on(packet.role, packet.tier)


def _describe_orders(decision: PendingDecision) -> str:
    first = decision.orders[0]
    worked = decision.name_of_lane("")
    doing = {
        Kind.PLAN: "The planner starts",
        Kind.WORK: f"Work on {worked} starts ({first.phase.name}, attempt {decision.progress.attempt})",
        Kind.SCREEN: f"The screener starts on {decision.name}",
        Kind.REVIEW: f"An auditor starts on {decision.name}",
        Kind.RECOVER: f"An auditor reads what is left of {decision.name}",
        Kind.LAND: f"{decision.name} is being merged onto the branch's tip and checked",
    }[first.kind]
    lanes = ", ".join(packet.lane for packet in decision.orders if packet.lane)
    return f"{doing}, in the lanes {lanes}" if lanes else doing


def _wanted(decision: PendingDecision) -> list[Packet]:
    """The attempts that the card's stage calls for, and that are not in flight yet."""
    snapshot = decision.snapshot
    progress = decision.progress
    key = decision.card.key if decision.card else None
    busy = {attempt.lane for attempt in snapshot.attempts_of.get(key, [])}
    if progress.stage is Stage.WORK:
        progress.lanes = progress.lanes or fan_in.fan_out(decision)
        idle = [lane for lane in progress.lanes if not lane.has_ended and lane.id not in busy]
        return [packets.for_lane(decision, lane) for lane in idle]
    another_lands = any(attempt.kind is Kind.LAND and attempt.phase == "land" for attempt in snapshot.attempts)
    if busy or progress.stage is Stage.APPROVE or (progress.stage is Stage.LAND and another_lands):
        return []
    if progress.stage is Stage.LAND and decision.card and snapshot.waits_for_the_remotes_commits(decision.card):
        return []
    return [packets.for_stage(decision)]


def _is_held_back(decision: PendingDecision, packet: Packet) -> bool:
    """Whether the work waits for an outside agent or for a person's approval. Says so, the first time."""
    progress = decision.progress
    if packets.is_external(decision) and not progress.reported:
        if not progress.offered:
            progress.offered = True
            decision.offered = True
            decision.say(f"{decision.name} waits for an outside agent.")
        return True
    writes = decision.phase.writes and not packet.reported
    if writes and (breaches := decision.snapshot.definition.approval.breaches(progress.assessed, progress.allowed)):
        assessed = f"{decision.name} is now assessed at {', '.join(breaches)}."
        decision.say(assessed)
        text = f"{assessed} May its phase {packet.phase.name} write?"
        decision.ask_person(QuestionKind.GUARDRAILS, text, ("approve", "cancel"))
        return True
    return False


def _ask_for_more_budget(snapshot: MissionSnapshot, reached: str) -> PendingDecision:
    decision = PendingDecision.about(snapshot, None, Action.ASK)
    decision.say(f"The budget is spent ({reached}).")
    again = snapshot.definition.limits.whole.words
    text = f"The mission has spent its budget ({reached}). Extending it allows another {again}."
    decision.ask_person(QuestionKind.BUDGET, text, ("extend", "cancel"))
    return decision


def _ask_for_more_time(snapshot: MissionSnapshot) -> PendingDecision:
    decision = PendingDecision.about(snapshot, None, Action.ASK)
    state = snapshot.mission_state
    passed = f"The mission's deadline has passed ({state.deadline:%Y-%m-%d %H:%M:%S} UTC)"
    decision.say(passed)
    again = format_duration(state.seconds_allowed)
    text = f"{passed}, so no agent starts. All work so far is saved. Extending it allows another {again}."
    decision.ask_person(QuestionKind.DEADLINE, text, ("extend", "cancel"))
    return decision
