"""What follows from a planner's or an auditor's answer."""

from control.captain import fan_in, moving_up, proposals
from control.captain.decision import RETRIES_WHEN_UNCLEAR, PendingDecision
from control.captain.snapshot import OpenAttempt
from control.models.progress import Stage
from control.models.questions import QuestionKind
from runs.card.records.packet import End, Report


def after_plan(decision: PendingDecision, ended: OpenAttempt, report: Report) -> None:
    """Propose the planner's cards, or ask it again."""
    problem = proposals.plan(decision, ended, report) if report.end is End.COMPLETE else report.notes
    if problem:
        _ask_again(decision, problem, ("retry", "cancel"))


def after_review(decision: PendingDecision, ended: OpenAttempt, report: Report) -> None:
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
    if "accept" in choices:
        text = f"Accept stands in for the auditor, and for nothing else. {text}"
    decision.ask_person(kind, text, choices)
