"""Fanning a phase out into lanes, and collapsing them again."""

from control.captain import proposals
from control.captain.decision import Collapse, PendingDecision
from control.captain.progress import LaneState, Stage
from control.captain.snapshot import QuestionKind
from runs.card.records.packet import End
from runs.card.records.results import WorkerResult
from runs.scoring.scores import format_score

_FOR_A_PERSON: dict[End | None, tuple[QuestionKind, tuple[str, ...]]] = {
    End.STOPPED: (QuestionKind.STOPPED, ("retry", "cancel")),
    End.BLOCKED: (QuestionKind.BLOCKED, ("retry", "cancel")),
    End.NOTHING_TO_DO: (QuestionKind.NOTHING_TO_DO, ("retry", "done", "cancel")),
    End.BASE_RED: (QuestionKind.BASE_RED, ("retry", "cancel")),
}


def fan_out(decision: PendingDecision) -> list[LaneState]:
    """Lanes are for the writing phases, or for every phase of a card that has none."""
    spec, phases, progress = decision.spec, decision.phases, decision.progress
    ids = [""]
    if phases[progress.phase].writes or not any(phase.writes for phase in phases):
        ids = [lane.id for lane in spec.lanes] or [str(n + 1) for n in range(spec.best_of) if spec.best_of > 1] or ids
    return [LaneState(id=lane, commit=progress.commit) for lane in ids]


def is_due(decision: PendingDecision) -> bool:
    progress = decision.progress
    required = [strand for strand in progress.strands if decision.lane(strand).required]
    return progress.stage is Stage.WORK and bool(required) and all(strand.has_ended for strand in required)


def collapse(decision: PendingDecision) -> None:
    progress, strands = decision.progress, decision.progress.strands
    is_a_contest = decision.spec.best_of > 1 and len(strands) > 1
    completed = [strand for strand in strands if strand.state == "completed"]
    short = [
        s for s in strands if s not in completed and decision.lane(s).required and not (is_a_contest and completed)
    ]
    if not short:
        _drop_stragglers(decision)
    seen = [strand.model_copy() for strand in strands]
    counts = ", ".join(
        f"{n} {state}" for state in ("completed", "failed", "cancelled") if (n := Collapse(seen, "").count(state))
    )
    decision.action, decision.collapse = "collapse", Collapse(seen, f"{decision.phases[progress.phase].name}: {counts}")
    if len(strands) > 1:
        decision.say(f"The lanes of {decision.name} meet: {counts}.")
    if short:
        _fall_back(decision, short)
        return
    progress.charged += any(strand.crashed for strand in completed)
    if not is_a_contest:
        _gather(decision, completed)
    elif len(completed) == 1:
        choose(decision, completed[0].id, "default")
    elif objective := decision.spec.objective:
        best = (min if objective.direction == "min" else max)(completed, key=lambda strand: strand.score or 0)
        choose(decision, best.id, f"its score, {format_score(best.score)}")
    else:
        progress.stage = Stage.CHOOSE
        if "auditor" not in decision.snapshot.definition.roles:
            tries = "\n".join(f"{strand.id}: {strand.summary}" for strand in completed)
            decision.ask(
                QuestionKind.CHOOSE,
                f"Which try at {decision.name} is best?\n{tries}",
                (*(s.id for s in completed), "cancel"),
            )


def choose(decision: PendingDecision, lane: str, by: str) -> None:
    decision.say(f"Try {lane} wins, by {by}.")
    winner = next(strand for strand in decision.progress.strands if strand.id == lane)
    decision.progress.winner = winner.attempt
    proposals.follow_ups(decision, winner)
    _gather(decision, [winner])


def redo(decision: PendingDecision, strands: list[LaneState], reason: str = "", finding: str = "") -> None:
    """These lanes alone go again."""
    decision.progress.stage = Stage.WORK
    for strand in strands:
        strand.state, strand.reason, strand.finding = "todo", reason or strand.reason, finding or strand.finding
    decision.start_again()


def _fall_back(decision: PendingDecision, short: list[LaneState]) -> None:
    at_fault = [strand for strand in short if strand.end not in _FOR_A_PERSON]
    progress = decision.progress
    if progress.commit and not decision.phases[progress.phase].writes and short[0].end is End.FAILED:
        decision.rework(f"The phase {decision.phases[progress.phase].name} failed on this work.", short[0].finding)
    else:
        redo(decision, short)
    decision.reworked = bool(at_fault)
    if at_fault:
        decision.charge(at_fault[0].finding)
    for strand in short:
        if strand.end in _FOR_A_PERSON:
            topic, choices = _FOR_A_PERSON[strand.end]
            who = f"lane {strand.id} of {decision.name}" if strand.id else decision.name
            decision.ask(topic, f"On {who}, {strand.finding or strand.reason}", choices, subject=strand.id)


def _drop_stragglers(decision: PendingDecision) -> None:
    """Nothing waits for a lane that isn't required."""
    consumed = {one.id for one in decision.consumed}
    decision.fenced += [one for one in decision.snapshot.tries_of.get(decision.spec.key, []) if one.id not in consumed]
    for strand in decision.progress.strands:
        if not strand.has_ended:
            strand.state = "cancelled"
            strand.attempt = next((one.id for one in decision.fenced if one.lane == strand.id), strand.attempt)


def _gather(decision: PendingDecision, completed: list[LaneState]) -> None:
    progress, phase = decision.progress, decision.phases[decision.progress.phase]
    progress.summaries += [f"{' '.join(filter(None, (phase.name, s.id)))}: {s.summary}" for s in completed if s.summary]
    progress.strands = [s for s in completed if s.commit and phase.writes and decision.lane(s).writes]
    if results := [strand.result for strand in progress.strands if strand.result]:
        together = WorkerResult(result="phase_complete", summary="\n".join(each.summary for each in results))
        progress.result = results[0] if len(results) == 1 else together
    if len(progress.strands) > 1:
        progress.stage = Stage.COMBINE
        return
    progress.commit = progress.strands[0].commit if progress.strands else progress.commit
    decision.next_phase()
