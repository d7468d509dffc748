"""Fanning a phase out into lanes, and collapsing them again.

A card with no lanes has one all the same, so it is here that any failed work is sent back and charged.
"""

from control.captain import describing, moving_up, proposals, stepping
from control.captain.best_try import clear_winner
from control.captain.decision import RETRIES_WHEN_UNCLEAR, Action, CollapsedLanes, PendingDecision
from control.models.progress import LaneState, LaneStatus, Stage
from control.models.questions import QuestionKind, Subject
from runs.card.records.measurement import EvidenceOfGain
from runs.card.records.packet import End
from runs.scoring.scores import format_score

# The ends that are not the worker's fault. They cost the card no attempt, and a person says what comes next.
_QUESTION_AFTER: dict[End | None, tuple[QuestionKind, tuple[str, ...]]] = {
    End.STOPPED: (QuestionKind.STOPPED, ("retry", "cancel")),
    End.BLOCKED: (QuestionKind.BLOCKED, ("retry", "cancel")),
    End.NOTHING_TO_DO: (QuestionKind.NOTHING_TO_DO, ("retry", "done", "cancel")),
    End.BASE_RED: (QuestionKind.BASE_RED, ("retry", "cancel")),
}


def fan_out(decision: PendingDecision) -> list[LaneState]:
    """The lanes of the phase in hand. Only writing phases split, or every phase of a card that has none."""
    spec = decision.spec
    splits = decision.phase.writes or not any(phase.writes for phase in decision.phases)
    if splits and spec.lanes:
        ids = [lane.id for lane in spec.lanes]
    elif splits and spec.best_of > 1:
        ids = [str(number) for number in range(1, spec.best_of + 1)]
    else:
        ids = [""]
    return [LaneState(id=lane_id, commit=decision.progress.commit) for lane_id in ids]


def is_due(decision: PendingDecision) -> bool:
    """Whether every required lane has ended."""
    progress = decision.progress
    required = [lane for lane in progress.lanes if decision.lane_spec(lane).required]
    return progress.stage is Stage.WORK and bool(required) and all(lane.has_ended for lane in required)


def collapse(decision: PendingDecision) -> None:
    """Bring the lanes together: send back those that fell short, or else go on with their work."""
    progress = decision.progress
    is_a_contest = decision.spec.best_of > 1 and len(progress.lanes) > 1
    completed = [lane for lane in progress.lanes if lane.is_completed]
    short = [lane for lane in progress.lanes if not lane.is_completed and decision.lane_spec(lane).required]
    if short and not (is_a_contest and completed):  # a contest needs only one good try
        _record_fan_in(decision)
        _send_back(decision, short)
        return
    _cancel_unfinished_lanes(decision)
    _record_fan_in(decision)
    if any(lane.crashed for lane in completed):
        progress.charged += 1
    if is_a_contest:
        _judge_contest(decision, completed)
    else:
        _keep_work(decision, completed)


def choose(decision: PendingDecision, lane: str, by: str) -> None:
    """Go on with one try of a `best_of`."""
    decision.say(f"Try {lane} wins, by {by}.")
    winner = next(each for each in decision.progress.lanes if each.id == lane)
    decision.progress.winner = winner.attempt
    proposals.propose_follow_ups(decision, winner)
    _keep_work(decision, [winner])


def redo_lanes(decision: PendingDecision, lanes: list[LaneState], reason: str = "", finding: str = "") -> None:
    """Run these lanes again, and keep the work of the others."""
    decision.progress.stage = Stage.WORK
    for lane in lanes:
        lane.state = LaneStatus.TODO
        lane.reason = reason or lane.reason
        lane.finding = finding or lane.finding
    decision.start_again()


def _record_fan_in(decision: PendingDecision) -> None:
    lanes = [lane.model_copy() for lane in decision.progress.lanes]
    counts = ", ".join(f"{count} {end}" for end, count in CollapsedLanes(lanes, "").counts.items() if count)
    decision.action = Action.COLLAPSE
    decision.collapse = CollapsedLanes(lanes, f"{decision.phase.name}: {counts}")
    if len(lanes) > 1:
        decision.say(f"The lanes of {decision.name} meet: {counts}.")


def _send_back(decision: PendingDecision, short: list[LaneState]) -> None:
    """Retry the lanes that fell short. The card is charged one attempt if any of them was at fault."""
    if decision.progress.commit and not decision.phase.writes and short[0].end is End.FAILED:
        # A phase that only reads has found fault with the work, so it is the writing phase that runs again.
        decision.rework(f"The phase {decision.phase.name} failed on this work.", short[0].finding)
    else:
        redo_lanes(decision, short)
    failed = [lane for lane in short if lane.end not in (*_QUESTION_AFTER, End.UNCLEAR)]
    decision.reworked = bool(failed)
    if at_fault := [lane for lane in failed if not moving_up.is_spared(decision, lane)]:
        decision.charge(at_fault[0].finding, at_fault)
    elif failed:
        moving_up.count_spared(decision, failed[0])
    for lane in short:
        if moving_up.takes_over(decision, lane):
            decision.reworked = True
        elif lane.end in _QUESTION_AFTER:
            kind, choices = _QUESTION_AFTER[lane.end]
            text = f"On {decision.name_of_lane(lane.id)}, {lane.finding or lane.reason}"
            decision.ask_person(kind, text, choices, about=Subject(lane=lane.id))
        elif lane.unclear > RETRIES_WHEN_UNCLEAR:
            _ask_about_unclear_answers(decision, lane)
        elif lane.end is End.UNCLEAR:
            decision.say(f"The work on {decision.name_of_lane(lane.id)} is kept, and its worker is asked again.")


def _ask_about_unclear_answers(decision: PendingDecision, lane: LaneState) -> None:
    """Put a lane before a person, since its worker or the reader of its crash can't be understood."""
    text = f"{lane.unclear} tries on {decision.name_of_lane(lane.id)} gave no clear answer. The last: {lane.doubt}"
    if lane.summary:
        text += f"\n\nThe worker's last words:\n{lane.summary}"
    choices = ("retry", "done", "cancel") if lane.commit else ("retry", "cancel")
    decision.ask_person(QuestionKind.UNCLEAR, text, choices, about=Subject(lane=lane.id))
    lane.unclear = 0
    if lane.end is not End.UNCLEAR:  # the doubt was the reader's, and the worker comes next
        lane.doubt = ""


def _cancel_unfinished_lanes(decision: PendingDecision) -> None:
    """End the lanes that are still at work. They aren't required, so nothing waits for them."""
    consumed = {attempt.id for attempt in decision.consumed}
    open_attempts = decision.snapshot.attempts_of.get(decision.spec.key, [])
    decision.fenced += [attempt for attempt in open_attempts if attempt.id not in consumed]
    for lane in decision.progress.lanes:
        if not lane.has_ended:
            lane.state = LaneStatus.CANCELLED
            lane.attempt = next((attempt.id for attempt in decision.fenced if attempt.lane == lane.id), lane.attempt)


def _judge_contest(decision: PendingDecision, completed: list[LaneState]) -> None:
    """Pick the best try by its score, or else leave that to the auditor, or else to a person."""
    if len(completed) == 1:
        choose(decision, completed[0].id, "default")
        return
    evidence = _evidence_of_tries(decision, completed)
    if objective := decision.spec.objective:
        if best := clear_winner(completed, evidence, objective.direction, decision.say):
            choose(decision, best.id, _winning_words(best, evidence.get(best.id)))
            return
        decision.say("The measurements don't tell which try is best.")
    decision.progress.stage = Stage.CHOOSE
    if "auditor" not in decision.snapshot.definition.roles:
        lines = [f"Which try at {decision.name} is best?"]
        for lane in completed:
            lines.append(f"{lane.id}: {lane.summary}")
            if figures := evidence.get(lane.id):
                lines.append(f"   {figures.words} {figures.warning}".rstrip())
        choices = (*(lane.id for lane in completed), "cancel")
        decision.ask_person(QuestionKind.CHOOSE, "\n".join(lines), choices)


def _evidence_of_tries(decision: PendingDecision, tries: list[LaneState]) -> dict[str, EvidenceOfGain]:
    """By the try's id, for those that have any."""
    measured = {lane.id: decision.progress.measurements.get(lane.commit or "") for lane in tries}
    return {lane_id: each.objective for lane_id, each in measured.items() if each and each.objective}


def _winning_words(best: LaneState, evidence: EvidenceOfGain | None) -> str:
    if evidence is None:
        return f"its score, {format_score(best.score, best.unit)}"
    return f"its score, {evidence.figures}. {evidence.verdict}"


def _keep_work(decision: PendingDecision, completed: list[LaneState]) -> None:
    """Make these lanes' work the card's. The commits of several must be combined first."""
    progress = decision.progress
    phase = decision.phase
    for lane in completed:
        if lane.summary:
            heading = f"{phase.name} {lane.id}" if lane.id else phase.name
            progress.summaries.append(f"{heading}: {lane.summary}")
    progress.lanes = [lane for lane in completed if lane.commit and phase.writes and decision.lane_spec(lane).writes]
    for result in filter(None, (lane.result for lane in progress.lanes)):
        progress.result = describing.extended(progress.result, result)
    if len(progress.lanes) > 1:
        progress.stage = Stage.COMBINE
        return
    if progress.lanes:
        stepping.note_rework(decision, progress.lanes[0])
        progress.commit = progress.lanes[0].commit
    if decision.step:
        stepping.finish_step(decision, completed[0])
    else:
        decision.next_phase()
