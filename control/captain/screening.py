"""What follows from a screening read: the change goes back, skips the auditor, or goes on as if it hadn't been read.

A screener is only there to save money, so whatever goes wrong with one, it is not run again and nobody is asked.
"""

from dataclasses import replace

from control.captain.decision import PendingDecision
from control.captain.snapshot import OpenAttempt, OpenQuestion
from control.models.questions import QuestionKind
from control.models.screening import CardScreening
from runs.card.records.packet import End, Halt, Kind, Report
from runs.project.screening import ScreenOutcome

OVERRULE = "overrule"  # a person's choice, once the screener has used up a card's attempts
_NO_FEEDBACK = "A defect is likely, though the screener doesn't say which. Check the work against the card."


def settles(decision: PendingDecision, ended: OpenAttempt, report: Report) -> bool:
    """Whether this is a screening read that is over. It isn't if the whole card or mission was held up meanwhile."""
    if ended.kind is not Kind.SCREEN or decision.progress.edited or report.missing or report.end is End.BAD_CHECKS:
        return False
    if report.end is not End.STOPPED:
        return True
    is_out_of_funds = report.halt is Halt.BUDGET and decision.snapshot.end_of_spending
    return not (ended.halt or is_out_of_funds or report.halt in (Halt.PERSON, Halt.HOLD))


def take_result(decision: PendingDecision, report: Report) -> None:
    """Hold the screener's figure against the mission's bars, and send the card on or back."""
    progress = decision.progress
    assert decision.card
    assert progress.commit
    progress.context = decision.card.progress.context  # the read's own holds its figure, and an auditor gets this
    progress.cut_short = {}  # or the next attempt would take up the screener's saved answer as its own
    bars = decision.snapshot.definition.screening
    must_be_audited = _why_it_must_be_audited(decision, report)
    outcome = bars.outcome_of(report.p_defect, may_accept=not must_be_audited)
    progress.last_screening = CardScreening(
        commit=progress.commit, attempt=progress.attempt, p_defect=report.p_defect, outcome=outcome
    )
    if report.p_defect is None:
        decision.say(f"The screener gives no figure for {decision.name}: {report.notes}")
        decision.toward_landing()
        return
    screened = f"{decision.name} is screened, with a chance of a defect of {report.p_defect:g}"
    if outcome is ScreenOutcome.REJECTED:
        decision.say(f"{screened}, and from {bars.reject_from:g} a change goes back: {report.summary[:200]}")
        _send_back(decision, report.summary or _NO_FEEDBACK)
        return
    decision.say(screened)
    if report.p_defect < bars.accept_below and decision.snapshot.definition.reviews(decision.spec):
        then = f"but {must_be_audited}" if must_be_audited else "so it skips the auditor"
        decision.say(f"That is below {bars.accept_below:g}, {then}.")
    decision.toward_landing()


def overrule(decision: PendingDecision) -> None:
    """Undo the screener's last rejection, and send that change on as if the figure had been between the bars."""
    progress = decision.progress
    assert progress.last_screening
    progress.last_screening.attempt = progress.attempt
    progress.last_screening.outcome = ScreenOutcome.OVERRULED
    progress.phase = len(decision.phases) - 1
    progress.lanes = []
    progress.forgive()
    decision.toward_landing()


def _why_it_must_be_audited(decision: PendingDecision, report: Report) -> str:
    """Empty if a low figure may stand in for the auditor."""
    reviews = decision.snapshot.definition.reviews(decision.spec)
    if reviews > 1:
        return f"the card asks for {reviews} audits"
    return "the change is too long for the screener's prompt" if report.saw_only_a_part else ""


def _send_back(decision: PendingDecision, feedback: str) -> None:
    """Charge it as an auditor's RETRY is. The figure stays out of every later prompt."""
    decision.rework("The screener sent it back.", feedback)
    decision.charge(f"the screener said:\n{feedback}")
    decision.questions = [
        _with_overrule(question) if question.kind is QuestionKind.EXHAUSTED else question
        for question in decision.questions
    ]


def _with_overrule(question: OpenQuestion) -> OpenQuestion:
    first, *others = question.choices
    used, last_time, said = question.text.partition("The last time, ")
    text = f"{used}Overrule sends the change on as it is, to the auditor if there is one. {last_time}{said}"
    return replace(question, text=text, choices=[first, OVERRULE, *others])
