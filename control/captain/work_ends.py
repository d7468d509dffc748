"""What follows from a worker's own end, and from the reading of what its crash has left."""

from control.captain import describing, measuring, moving_up, proposals
from control.captain.decision import RETRIES_WHEN_UNCLEAR, PendingDecision
from control.captain.snapshot import OpenAttempt
from control.models.progress import LaneState, LaneStatus
from runs.card.records.packet import End, Report


def after_work(decision: PendingDecision, lane: LaneState, ended: OpenAttempt, report: Report) -> None:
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
        measuring.say_gain(decision, report)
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


def after_recovery(decision: PendingDecision, lane: LaneState, report: Report) -> None:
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
