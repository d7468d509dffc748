"""What follows from the end of an attempt, and who is charged for it.

A card runs again, and is charged one of its attempts, when:

- its work fell short (`work_ends.after_work` marks the lane, and `fan_in.collapse` sends it back);
- the auditor says RETRY (`reading_ends.after_review`), or the screener finds a defect likely (`screening.take_result`);
- it conflicts, or fails the gate, its objective or a guard, once merged (`merge_ends.after_merge`).

It runs again free of charge when it was stopped, when the machine or the provider failed, or when an answer was
unclear. Each of these has a bound of its own, past which a person is asked. Where a stronger agent could help,
`moving_up` tries the role's next tier first.
"""

from control.captain import lost_work, measuring, merge_ends, providers, reading_ends, screening, work_ends
from control.captain.decision import PendingDecision
from control.captain.snapshot import OpenAttempt
from control.models.progress import LaneState, LaneStatus, Stage
from control.models.questions import QuestionKind
from runs.card.records.packet import End, Halt, Kind, Report

_RETRIES_WHEN_LOST = 3  # before a person is asked
_CUT_SHORT = (End.LOST, End.STOPPED, End.BAD_CHECKS)  # after these, an answer that the agent had given still stands


def take_result(decision: PendingDecision, ended: OpenAttempt) -> None:
    """Add to the decision all that follows from one attempt's report."""
    report = ended.report
    assert report
    lane = _lane_of(decision, ended)
    _note_attempt(decision, lane, ended, report)
    if ended.is_outdated and ended.halt != Halt.PERSON:
        decision.say(f"The checks were corrected during attempt {ended.number}, so that step runs again at no charge.")
    elif screening.settles(decision, ended, report):
        screening.take_result(decision, report)
    elif decision.progress.edited or report.end is End.STOPPED:
        _after_stop(decision, lane, ended, report)
    elif report.missing:
        lost_work.start_afresh(decision, report.missing)
    elif report.end is End.LOST:
        _after_machine_failure(decision, report.notes)
    elif report.end is End.BAD_CHECKS:
        _after_bad_checks(decision, report)
    elif report.end is End.PROVIDER:
        providers.after_failure(decision, ended, report)
    else:
        decision.mission_state.faults.pop(ended.role, None)
        _after_own_end(decision, lane, ended, report)


def _lane_of(decision: PendingDecision, ended: OpenAttempt) -> LaneState | None:
    """The lane that the attempt worked on. None for a plan, a review or a merge."""
    if decision.progress.stage is not Stage.WORK:
        return None
    return next((lane for lane in decision.progress.lanes if lane.id == ended.lane), None)


def _note_attempt(decision: PendingDecision, lane: LaneState | None, ended: OpenAttempt, report: Report) -> None:
    """Keep what any attempt leaves, however it ended."""
    progress = decision.progress
    decision.consumed.append(ended)
    progress.context = report.context or progress.context
    first = progress.cut_short.pop(ended.lane, ended.number)
    if report.end in _CUT_SHORT and ended.halt != Halt.PERSON:
        progress.cut_short[ended.lane] = first
    if lane:
        lane.attempt = ended.id
        lane.commit = report.commit or lane.commit
    if ended.kind is Kind.WORK and report.commit:
        decision.tiers.note_work(ended.tier)
    if report.end is End.COMPLETE and report.commit and ended.is_gated:
        progress.note_green(report.commit)
    if ended.route and ended.route not in progress.routes:
        progress.routes.append(ended.route)
    caps = decision.snapshot.cap & decision.snapshot.definition.limits.each
    if caps.are_blind_to(report.spend):
        text = f"An agent on {decision.name} didn't report what it spent, so the mission's budget can't be kept."
        decision.ask_person(QuestionKind.UNMETERED, text, for_mission=True)


def _after_stop(decision: PendingDecision, lane: LaneState | None, ended: OpenAttempt, report: Report) -> None:
    """Ask what comes next if a person stopped it. After Pawl's own stop it just runs again."""
    decision.say(f"Attempt {ended.number} on {decision.name_of_lane(ended.lane)} was stopped, and its work is saved.")
    halt = ended.halt or report.halt
    is_at_its_share = report.halt is Halt.BUDGET and not decision.snapshot.end_of_spending
    if is_at_its_share and not (ended.halt or decision.progress.edited):
        decision.repeat(report.notes)
    if decision.progress.edited or halt in (Halt.BUDGET, Halt.HOLD):
        return
    if not halt:  # by a signal, as when its machine shuts down
        _after_machine_failure(decision, "its runner was ended by a signal")
    elif lane:
        lane.state = LaneStatus.CANCELLED
        lane.end = End.STOPPED
        lane.reason = "a person stopped it"
    else:
        text = f"A person stopped attempt {ended.number} on {decision.name}. What now?"
        decision.ask_person(QuestionKind.STOPPED, text)


def _after_machine_failure(decision: PendingDecision, notes: str) -> None:
    """Run it again as a new generation, up to a limit."""
    progress = decision.progress
    progress.lost += 1
    progress.generation += 1
    decision.say(f"The machine failed {decision.name}: {notes}")
    if progress.lost > _RETRIES_WHEN_LOST:
        text = f"{decision.name} couldn't be run {progress.lost} times. The last time: {notes}"
        decision.ask_person(QuestionKind.MACHINE, text)
    else:
        decision.say(f"It is dealt again as generation {progress.generation}.")


def _after_bad_checks(decision: PendingDecision, report: Report) -> None:
    """Hold the whole mission for one question. Checks that have been corrected since just run again."""
    text = f"The checks can't be relied on: {report.notes}"
    decision.say(text)
    definition = decision.snapshot.definition
    state = decision.mission_state
    blind = [guard for guard in measuring.guards_in_force(decision) if guard.name in report.blind_guards]
    is_refused = report.refused == [definition.setup, definition.gate] != state.waived_checks
    is_asked = any(each.kind is QuestionKind.CHECKS for each in (*decision.snapshot.questions, *decision.questions))
    if (blind or is_refused) and not is_asked:
        state.blind_guards = [(guard.name, guard.command) for guard in blind]
        decision.ask_person(QuestionKind.CHECKS, text, ("retry", "proceed", "cancel"), for_mission=True)
    elif not is_asked:
        decision.repeat(report.notes)


def _after_own_end(decision: PendingDecision, lane: LaneState | None, ended: OpenAttempt, report: Report) -> None:
    """Act on an attempt that nothing outside it cut short."""
    if ended.kind is not Kind.LAND:  # a merge may have been in vain all the same
        decision.progress.repeats = 0
    if lane and ended.kind is Kind.WORK:
        work_ends.after_work(decision, lane, ended, report)
    elif lane:
        work_ends.after_recovery(decision, lane, report)
    else:
        act = {
            Kind.PLAN: reading_ends.after_plan,
            Kind.REVIEW: reading_ends.after_review,
            Kind.LAND: merge_ends.after_merge,
        }[ended.kind]
        act(decision, ended, report)
