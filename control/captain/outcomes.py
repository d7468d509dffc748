"""What follows from the end of an attempt, and who is charged for it."""

from control.captain import fan_in, proposals
from control.captain.decision import PendingDecision
from control.captain.progress import LaneState, Stage
from control.captain.snapshot import OpenAttempt, QuestionKind
from runs.agents.failures import REMEDIES, Failure
from runs.attempt.back_off import retry_at
from runs.card.records.packet import End, Halt, Kind, Report

_DEALS_AGAIN = 3
_ASKS_AGAIN = 2


def absorb(decision: PendingDecision, ended: OpenAttempt) -> None:
    report, progress = ended.report, decision.progress
    assert report
    decision.consumed.append(ended)
    progress.context = report.context or progress.context
    strand = next((s for s in progress.strands if s.id == ended.lane and progress.stage is Stage.WORK), None)
    if strand:
        strand.attempt, strand.commit = ended.id, report.commit or strand.commit
    if ended.route and ended.route not in progress.routes:
        progress.routes.append(ended.route)
    if (decision.snapshot.cap & decision.snapshot.definition.limits.each).are_blind_to(report.spend):
        text = f"An agent on {decision.name} didn't report what it spent, so the mission's budget can't be kept."
        decision.ask(QuestionKind.UNMETERED, text, of_all=True)
    if progress.edited or report.end is End.STOPPED:
        _stopped(decision, ended, strand)
    elif report.end is End.LOST:
        _lost(decision, report)
    elif report.end is End.PROVIDER:
        _provider(decision, ended, report)
    else:
        decision.course.faults.pop(ended.role, None)
        if strand:
            (_worked if ended.kind is Kind.WORK else _recovered)(decision, strand, ended, report)
        else:
            {Kind.PLAN: _planned, Kind.REVIEW: _reviewed, Kind.LAND: _merged}[ended.kind](decision, ended, report)


def _who(decision: PendingDecision, lane: str) -> str:
    return f"lane {lane} of {decision.name}" if lane else decision.name


def _stopped(decision: PendingDecision, ended: OpenAttempt, strand: LaneState | None) -> None:
    decision.say(f"Attempt {ended.number} on {_who(decision, ended.lane)} was stopped, and its work is saved.")
    halt = ended.halt or (ended.report and ended.report.halt)
    if decision.progress.edited or halt in (Halt.BUDGET, Halt.HOLD):
        return
    if not halt:  # by a signal, as when its machine shuts down
        _lost(decision, Report(end=End.LOST, notes="its runner was ended by a signal"))
    elif strand:
        strand.state, strand.end, strand.reason = "cancelled", End.STOPPED, "a person stopped it"
    else:
        decision.ask(QuestionKind.STOPPED, f"A person stopped attempt {ended.number} on {decision.name}. What now?")


def _lost(decision: PendingDecision, report: Report) -> None:
    progress = decision.progress
    progress.lost, progress.generation = progress.lost + 1, progress.generation + 1
    decision.say(f"The machine failed {decision.name}: {report.notes}")
    if progress.lost > _DEALS_AGAIN:
        decision.ask(
            QuestionKind.MACHINE,
            f"{decision.name} couldn't be run {progress.lost} times. The last time: {report.notes}",
        )
    else:
        decision.say(f"It is dealt again as generation {progress.generation}.")


def _provider(decision: PendingDecision, ended: OpenAttempt, report: Report) -> None:
    """A route of a tier is rested or switched off by the fleet; a role's own agent is rested here."""
    course, who = decision.course, f"The route {ended.route}" if ended.route else f"The {ended.role}'s agent"
    assert report.failure
    failures = course.faults.get(ended.role, 0) + 1
    until = retry_at(report.failure, report.resets_at, failures, decision.snapshot.now)
    if until is None:
        decision.say(f"{who} is switched off: {report.notes}")
        subject = f"route:{ended.route}" if ended.route else f"role:{ended.role}"
        text = f"{who} is switched off: {report.notes}\n{REMEDIES[report.failure]}, then retry."
        decision.ask(QuestionKind.ROUTE, text, subject=subject, of_all=True)
        return
    decision.say(f"{who} rests: {report.notes}")
    if not ended.route:
        course.limited = [role for role in course.limited if role != ended.role]
        course.limited += [ended.role] * (report.failure is Failure.RATE_LIMITED)
        course.faults[ended.role] = failures
        course.rests[ended.role] = until


def _worked(decision: PendingDecision, strand: LaneState, ended: OpenAttempt, report: Report) -> None:
    progress, definition, who = decision.progress, decision.snapshot.definition, _who(decision, strand.id)
    strand.end, strand.score, strand.summary = report.end, report.score, report.summary
    strand.reason = strand.finding = ""
    progress.lost, progress.reported = 0, None
    if result := report.result:
        strand.summary = "\n".join(filter(None, (result.summary, result.context)))
        strand.result = result.model_copy(update={"follow_ups": result.follow_ups[:1000]})
        progress.assessed |= result.updated_assessments.given
    if report.end is End.COMPLETE:
        strand.state = "completed"
        marks = [mark for mark, holds in (("result inferred", report.inferred), ("flaky gate", report.flaky)) if holds]
        decision.say(f"Work on {who} is complete" + (f" ({', '.join(marks)})" if marks else ""))
    elif report.end is End.PARTIAL and progress.subphases < definition.limits.max_subphases:
        progress.subphases, progress.offered = progress.subphases + 1, False
        progress.summaries.append(f"{ended.phase}, part {progress.subphases}: {strand.summary}")
        decision.say(f"A part of the work on {who} is saved, and the phase runs again.")
    else:
        _fell_short(decision, strand, report)
        decision.say(f"On {who}, {strand.finding}")
    if report.result and not (decision.spec.best_of > 1 and strand.id):  # of several tries, only the winner proposes
        proposals.follow_ups(decision, strand)


def _fell_short(decision: PendingDecision, strand: LaneState, report: Report) -> None:
    progress = decision.progress
    strand.state, strand.reason, strand.finding = "failed", "The last attempt fell short.", report.notes
    progress.was_red |= report.end is End.GATE_RED
    if report.end is End.PARTIAL:
        strand.finding = f"the phase was still unfinished after {progress.subphases} parts (max_subphases)"
    elif report.end is End.CRASHED:
        strand.reason = "The last attempt was cut off."
        if report.commit and "auditor" in decision.snapshot.definition.roles:
            strand.state = "recover"


def _recovered(decision: PendingDecision, strand: LaneState, ended: OpenAttempt, report: Report) -> None:
    """The crash is charged to the card whatever is found."""
    decision.say(f"On {_who(decision, strand.id)}, {report.notes}")
    strand.state, strand.summary = "failed", report.summary
    strand.finding = "\n".join(filter(None, (strand.finding, report.summary)))
    if report.end is End.COMPLETE and not decision.spec.objective:  # an objective needs the score that the crash lost
        strand.state, strand.end, strand.crashed = "completed", End.COMPLETE, True
    elif report.end is End.FAILED:
        strand.commit, strand.reason = (
            decision.progress.origin,
            "The last attempt was cut off, and its work is dropped.",
        )


def _planned(decision: PendingDecision, ended: OpenAttempt, report: Report) -> None:
    complaint = report.notes if report.end is not End.COMPLETE else proposals.plan(decision, ended, report)
    if complaint:
        _unclear(decision, complaint, ("retry", "cancel"))


def _reviewed(decision: PendingDecision, ended: OpenAttempt, report: Report) -> None:
    progress = decision.progress
    lanes = [strand.id for strand in progress.strands if strand.state == "completed"]
    is_a_choice = progress.stage is Stage.CHOOSE
    if report.end is End.UNCLEAR or (is_a_choice and report.end is End.COMPLETE and report.winner not in lanes):
        notes = report.notes if report.end is End.UNCLEAR else f"the verdict names no winner among {', '.join(lanes)}"
        _unclear(decision, notes, (*lanes, "cancel") if is_a_choice else ("retry", "accept", "rework", "cancel"))
    elif report.end is End.COMPLETE and is_a_choice:
        fan_in.choose(decision, report.winner, "the auditor")
    elif report.end is End.COMPLETE:
        progress.passes += 1
        decision.say(f"The auditor passes {decision.name}{' (verdict inferred)' * report.inferred}.").toward_landing()
    else:
        decision.say(f"On {decision.name}, {report.notes}: {report.summary[:200]}")
        if is_a_choice:
            fan_in.redo(decision, progress.strands, "The auditor passed none of the tries.", report.summary)
        else:
            decision.rework("The auditor sent it back.", report.summary)
        if report.end is End.RETRY:
            decision.charge(f"the auditor said:\n{report.summary}")
        else:
            decision.reworked = False
            decision.ask(QuestionKind.IMPOSSIBLE, f"The auditor finds {decision.name} impossible:\n{report.summary}")


def _unclear(decision: PendingDecision, notes: str, choices: tuple[str, ...]) -> None:
    progress = decision.progress
    progress.unclear, progress.finding = progress.unclear + 1, notes
    decision.say(f"On {decision.name}, {notes}")
    if progress.unclear <= _ASKS_AGAIN:
        decision.say("It is asked again.")
    else:
        topic = QuestionKind.CHOOSE if progress.stage is Stage.CHOOSE else QuestionKind.UNCLEAR
        decision.ask(
            topic, f"{progress.unclear} tries on {decision.name} gave no clear answer. The last: {notes}", choices
        )


def _merged(decision: PendingDecision, ended: OpenAttempt, report: Report) -> None:
    progress, snapshot = decision.progress, decision.snapshot
    is_landing = progress.stage is Stage.LAND
    progress.commit = progress.commit if is_landing else report.commit
    if report.end is not End.COMPLETE:
        what = "Merged onto the branch" if is_landing else "With the lanes combined"
        decision.say(f"{decision.name} doesn't land. {what}, {report.notes}")
        progress.was_red |= report.end is End.GATE_RED
        decision.rework(f"{what}, the work fell short.", report.notes)
        if report.end is End.BASE_RED:
            decision.reworked = False
            decision.ask(QuestionKind.BASE_RED, f"On {decision.name}, {report.notes}")
        else:
            decision.charge(report.notes)
    elif not is_landing:
        decision.say(f"The lanes of {decision.name} are combined.").next_phase()
    elif snapshot.tip in (ended.base, report.commit):  # the latter, if a crash came between the move and the commit
        decision.landed, decision.action = report.commit, "land"
        decision.finish(f"{decision.name} lands as {str(report.commit)[:10]}{' (flaky gate)' * report.flaky}.")
    else:
        decision.say(f"{snapshot.branch} has moved, so {decision.name} is merged again.")
