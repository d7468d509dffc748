"""What follows from a merge: of a card's lanes or steps with each other, or of the card onto the branch."""

from control.captain import measuring
from control.captain.decision import Action, PendingDecision
from control.captain.snapshot import OpenAttempt
from control.models.cards import CardState
from control.models.progress import LaneState, Stage
from control.models.questions import QuestionKind
from runs.card.records.packet import End, Report


def after_merge(decision: PendingDecision, ended: OpenAttempt, report: Report) -> None:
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
        measuring.say_gain(decision, report)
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
