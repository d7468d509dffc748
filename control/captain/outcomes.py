"""What follows from the end of an attempt, and who is charged for it.

A card runs again, and is charged one of its attempts, when:

- its work fell short (`_after_work` marks the lane, and `fan_in.collapse` sends it back);
- the auditor says RETRY (`_after_review`), or the screener finds a defect likely (`screening.take_result`);
- it conflicts, or fails the gate, its objective or a guard, once merged (`_after_merge`).

It runs again free of charge when it was stopped, when the machine or the provider failed, or when an answer was
unclear. Each of these has a bound of its own, past which a person is asked. Where a stronger agent could help,
`moving_up` tries the role's next tier first.
"""

from control.captain import describing, fan_in, lost_work, measuring, moving_up, proposals, providers, screening
from control.captain.decision import RETRIES_WHEN_UNCLEAR, Action, PendingDecision
from control.captain.snapshot import OpenAttempt
from control.models.cards import CardState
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
        _after_work(decision, lane, ended, report)
    elif lane:
        _after_recovery(decision, lane, report)
    else:
        act = {Kind.PLAN: _after_plan, Kind.REVIEW: _after_review, Kind.LAND: _after_merge}[ended.kind]
        act(decision, ended, report)


def _after_work(decision: PendingDecision, lane: LaneState, ended: OpenAttempt, report: Report) -> None:
    """Mark the lane as completed or failed, or leave it to run again if only a part of its phase is done."""
    progress = decision.progress
    who = decision.name_of_lane(lane.id)
    earlier_finding = lane.finding
    _note_work(decision, lane, report)
    lane.tier = ended.tier
    lane.blameless = report.blameless
    if report.end is End.COMPLETE:
        lane.state = LaneStatus.COMPLETED
        decision.say(f"Work on {who} is complete{_caveats(report)}")
        _say_gain(decision, report)
        for line in report.left_out.splitlines():
            decision.say(line)
    elif report.end is End.UNCLEAR:
        lane.state = LaneStatus.FAILED
        lane.doubt = report.notes
        lane.finding = earlier_finding  # which the worker may not have dealt with yet
        decision.say(f"On {who}, {report.notes}")
    elif report.end is End.PARTIAL and progress.subphases < decision.snapshot.definition.limits.max_subphases:
        progress.subphases += 1
        progress.offered = False
        progress.summaries.append(f"{ended.phase}, part {progress.subphases}: {lane.summary}")
        decision.say(f"A part of the work on {who} is saved, and the phase runs again.")
    else:
        _mark_failed(decision, lane, report)
        decision.say(f"On {who}, {lane.finding}")
    is_one_of_several_tries = decision.spec.best_of > 1 and lane.id
    if report.result and not is_one_of_several_tries:  # of those, only the winner proposes
        proposals.propose_follow_ups(decision, lane)


def _note_work(decision: PendingDecision, lane: LaneState, report: Report) -> None:
    progress = decision.progress
    progress.lost = 0
    progress.reported = None
    lane.end = report.end
    lane.score = report.score
    lane.unit = report.unit
    lane.summary = report.summary
    lane.reason = ""
    lane.finding = ""
    lane.doubt = ""
    lane.unclear = lane.unclear + 1 if report.end is End.UNCLEAR else 0
    if report.tests and report.commit:
        progress.note_tests(report.commit, report.tests)
    if report.measurement and report.commit:
        progress.note_measurement(report.commit, report.measurement)
    if result := report.result:
        lane.summary = "\n".join(filter(None, (result.summary, result.context)))
        lane.result = describing.of_lane(progress, lane, report)
        progress.assessed |= result.updated_assessments.given
    if report.left_out:  # for the auditor, and for the next phase
        lane.summary = f"{lane.summary}\n{report.left_out}".strip()


def _say_gain(decision: PendingDecision, report: Report) -> None:
    """Give the objective's figures, if this attempt measured them."""
    if report.score is not None and report.measurement and (evidence := report.measurement.objective):
        decision.say(evidence.words)
        if evidence.implausible:
            decision.say("That is implausible, so a person should look.")


def _caveats(report: Report) -> str:
    caveats = []
    if report.inferred:
        caveats.append("result inferred")
    if report.flaky:
        caveats.append("flaky gate")
    return f" ({', '.join(caveats)})" if caveats else ""


def _mark_failed(decision: PendingDecision, lane: LaneState, report: Report) -> None:
    """Note why the lane fell short. What a crash has left is read by an auditor first, if there is one."""
    progress = decision.progress
    lane.state = LaneStatus.FAILED
    lane.reason = "The last attempt fell short."
    lane.finding = report.notes
    if report.end is End.GATE_RED:
        progress.was_red = True
    elif report.end is End.PARTIAL:
        lane.finding = f"the phase was still unfinished after {progress.subphases} parts (max_subphases)"
    elif report.end is End.CRASHED:
        lane.reason = "The last attempt was cut off."
        if report.commit and "auditor" in decision.snapshot.definition.roles:
            lane.state = LaneStatus.RECOVER


def _after_recovery(decision: PendingDecision, lane: LaneState, report: Report) -> None:
    """Keep, finish or drop what a crash left, as the auditor says. The crash is charged whatever is found."""
    decision.say(f"On {decision.name_of_lane(lane.id)}, {report.notes}")
    if report.end is End.UNCLEAR:
        _ask_recovery_again(decision, lane, report.notes)
        return
    lane.unclear = 0
    lane.doubt = ""
    lane.state = LaneStatus.FAILED
    lane.summary = report.summary
    lane.finding = "\n".join(filter(None, (lane.finding, report.summary)))
    # The crash has lost the figures that an objective or a contest needs. Other work meets the guards as it lands.
    is_a_guarded_try = decision.spec.best_of > 1 and lane.id and measuring.guards_in_force(decision)
    if report.end is End.COMPLETE and not (decision.spec.objective or is_a_guarded_try):
        lane.state = LaneStatus.COMPLETED
        lane.end = End.COMPLETE
        lane.crashed = not moving_up.is_spared(decision, lane)
    elif report.end is End.FAILED:
        lane.commit = decision.progress.origin
        lane.reason = "The last attempt was cut off, and its work is dropped."


def _ask_recovery_again(decision: PendingDecision, lane: LaneState, notes: str) -> None:
    """Repeat a recovery read, up to a limit. Then a person says whether a worker is to go on from what is left."""
    lane.unclear += 1
    lane.doubt = notes
    if lane.unclear <= RETRIES_WHEN_UNCLEAR:
        decision.say("It is asked again.")
    elif moving_up.after_unclear_reading(decision, notes):
        lane.unclear = 0
    else:
        lane.state = LaneStatus.FAILED


def _after_plan(decision: PendingDecision, ended: OpenAttempt, report: Report) -> None:
    """Propose the planner's cards, or ask it again."""
    problem = proposals.plan(decision, ended, report) if report.end is End.COMPLETE else report.notes
    if problem:
        _ask_again(decision, problem, ("retry", "cancel"))


def _after_review(decision: PendingDecision, ended: OpenAttempt, report: Report) -> None:
    """Act on the auditor's verdict on a change, or on its choice between tries."""
    progress = decision.progress
    is_a_choice = progress.stage is Stage.CHOOSE
    lane_ids = [lane.id for lane in progress.lanes if lane.is_completed]
    choices = (*lane_ids, "cancel") if is_a_choice else ("retry", "accept", "rework", "cancel")
    if report.end is End.UNCLEAR:
        _ask_again(decision, report.notes, choices)
    elif report.end is not End.COMPLETE:
        _after_rejection(decision, report)
    elif not is_a_choice:
        progress.passes += 1
        caveat = " (verdict inferred)" if report.inferred else ""
        decision.say(f"The auditor passes {decision.name}{caveat}.")
        decision.toward_landing()
    elif report.winner in lane_ids:
        fan_in.choose(decision, report.winner, "the auditor")
    else:
        _ask_again(decision, f"the verdict names no winner among {', '.join(lane_ids)}", choices)


def _after_rejection(decision: PendingDecision, report: Report) -> None:
    """Send the card back with the auditor's feedback. RETRY is charged, and IMPOSSIBLE goes to a person."""
    decision.say(f"On {decision.name}, {report.notes}: {report.summary[:200]}")
    if moving_up.for_a_second_opinion(decision, report):
        return
    if decision.progress.stage is Stage.CHOOSE:
        fan_in.redo_lanes(decision, decision.progress.lanes, "The auditor passed none of the tries.", report.summary)
    else:
        decision.rework("The auditor sent it back.", report.summary)
    if report.end is End.RETRY:
        decision.charge(f"the auditor said:\n{report.summary}")
    elif not moving_up.after_impossible(decision, report):
        decision.reworked = False
        text = f"The auditor finds {decision.name} impossible:\n{report.summary}"
        decision.ask_person(QuestionKind.IMPOSSIBLE, text)


def _ask_again(decision: PendingDecision, notes: str, choices: tuple[str, ...]) -> None:
    """Repeat a plan or a review whose answer can't be used, up to a limit. Then a person is given `choices`."""
    progress = decision.progress
    progress.unclear += 1
    progress.finding = notes
    decision.say(f"On {decision.name}, {notes}")
    if progress.unclear <= RETRIES_WHEN_UNCLEAR:
        decision.say("It is asked again.")
        return
    if moving_up.after_unclear_reading(decision, notes):
        return
    kind = QuestionKind.CHOOSE if progress.stage is Stage.CHOOSE else QuestionKind.UNCLEAR
    text = f"{progress.unclear} tries on {decision.name} gave no clear answer. The last: {notes}"
    decision.ask_person(kind, text, choices)


def _after_merge(decision: PendingDecision, ended: OpenAttempt, report: Report) -> None:
    """Act on a merge of the card's lanes with each other, or of the card onto the branch."""
    snapshot = decision.snapshot
    is_landing = decision.progress.stage is Stage.LAND
    if not is_landing:
        decision.progress.commit = report.commit
    if report.tests and decision.progress.commit:
        decision.progress.note_tests(decision.progress.commit, report.tests)
    if report.measurement and decision.progress.commit:
        decision.progress.note_measurement(decision.progress.commit, report.measurement)
    if report.end is End.COMPLETE:
        _say_gain(decision, report)
    parts = "steps" if decision.spec.steps else "lanes"
    if report.end is not End.COMPLETE:
        _after_failed_merge(decision, report, "Merged onto the branch" if is_landing else f"With the {parts} combined")
    elif not is_landing:
        decision.say(f"The {parts} of {decision.name} are combined.")
        decision.next_phase()
    elif snapshot.tip in (ended.base, report.commit):  # the latter, if a crash came between the move and the commit
        decision.landed = report.commit
        decision.action = Action.LAND
        decision.mission_state.baseline = report.baseline or decision.mission_state.baseline
        if decision.is_a_replay:
            decision.mission_state.former_tips.append(ended.base)
        caveat = " (flaky gate)" if report.flaky else ""
        decision.finish(f"{decision.name} lands as {str(report.commit)[:10]}{caveat}.")
    else:
        decision.say(f"{snapshot.branch} has moved, so {decision.name} is merged again.")
        decision.repeat(f"{snapshot.branch} moved while the merge was being checked. Let the branch rest, then retry.")


def _after_failed_merge(decision: PendingDecision, report: Report, how: str) -> None:
    """Send the card back. It is charged, unless no worker could mend it, or the checks fail without it too."""
    decision.say(f"{decision.name} doesn't land. {how}, {report.notes}")
    if decision.is_a_replay:  # a worker would be given the removed commits
        decision.progress.finding = report.notes
        decision.final_state = CardState.CANCELLED
        return
    if report.end is End.GATE_RED:
        decision.progress.was_red = True
    if report.end is End.BLOCKED:
        decision.ask_person(QuestionKind.BLOCKED, f"On {decision.name}, {report.notes}")
        return
    if decision.is_a_bare_merge and report.end is not End.BASE_RED:  # no worker has had a try yet
        decision.progress.stage = Stage.WORK
        decision.progress.lanes = [LaneState(reason="Git's own merge can't land as it is.", finding=report.notes)]
        decision.say("It goes to a worker.")
        return
    decision.rework(f"{how}, the work fell short.", report.notes)
    if report.end is End.BASE_RED:
        decision.reworked = False
        decision.ask_person(QuestionKind.BASE_RED, f"On {decision.name}, {report.notes}")
    else:
        decision.charge(report.notes)
