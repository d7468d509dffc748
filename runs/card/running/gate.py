"""What the gate and the card's objective make of an attempt's commit."""

from runs.attempt.evaluator import CommitToCheck, Evaluator, RejectedError, Scorer, open_evaluator
from runs.attempt.events import Step
from runs.attempt.workspace import Script
from runs.card.records.packet import End, Report
from runs.card.running.session import AttemptSession
from runs.card.running.without_change import try_tests
from runs.scoring.scale import Scale


def check(session: AttemptSession, report: Report) -> Report:
    """The report of a commit, as it stands after the gate, the card's objective and the trial of its tests."""
    packet = session.packet
    gate = Script.if_given(packet.checks.gate, packet.checks.gate_timeout)
    if report.end is not End.COMPLETE or not (report.commit and packet.gated and (gate or packet.objective)):
        return report
    session.step(Step.SCORE)
    config = session.workspace_config("judge")
    with open_evaluator(session.repository, session.shell, config, gate, session.warn) as evaluator:
        with evaluator.batch():
            candidate = CommitToCheck(report.commit, session.folder.path)
            try:
                evaluator.gate(candidate)
                if objective := packet.objective:
                    scale = Scale(objective.unit)
                    scorer = Scorer(Script(objective.command, objective.timeout), objective.parse, scale=scale)
                    report.score = evaluator.score(candidate, scorer)
                    report.unit = scale.unit
            except RejectedError as error:
                if gate and error.by != "scorer":
                    return _red(session, evaluator, report, error.reason)
                return report.model_copy(update={"end": End.FAILED, "notes": error.reason})
        report.flaky = report.commit in evaluator.flaky
        if gate and packet.tries_tests:
            report.tests = try_tests(session, evaluator, report.commit)
    if packet.tests_first and report.tests and (refusal := report.tests.refusal):
        return report.model_copy(update={"end": End.FAILED, "notes": refusal})
    return report


def _red(session: AttemptSession, evaluator: Evaluator, report: Report, failure: str) -> Report:
    """A card that meets a red gate for the second time is not blamed if the gate is red without its change too."""
    if session.packet.was_red:
        try:
            evaluator.gate(CommitToCheck(session.packet.base, session.folder.path, gate_log="gate-base"))
        except RejectedError as error:
            notes = f"the gate is red without this change too.\nWith it, {failure}\n\nWithout it, {error.reason}"
            return report.model_copy(update={"end": End.BASE_RED, "notes": notes})
    return report.model_copy(update={"end": End.GATE_RED, "notes": failure})
