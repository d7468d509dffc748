"""What the gate, the card's objective and the mission's guards make of an attempt's commit."""

from runs.attempt.evaluator import CommitToCheck, Evaluator, RejectedError
from runs.attempt.events import Step
from runs.attempt.guards import broken_words
from runs.card.records.measurement import CardMeasurement
from runs.card.records.packet import End, Kind, Report
from runs.card.running import guards, objective
from runs.card.running.samplers import CardSamplers, open_card_samplers
from runs.card.running.session import AttemptSession
from runs.card.running.without_change import try_tests


def require_measurable(session: AttemptSession) -> None:
    """Find out, before an agent is paid, whether there is something to compare its work with.

    Raises BlindGuardError or StartUnscorableError if there isn't.
    """
    packet = session.packet
    if packet.kind not in (Kind.PLAN, Kind.WORK) or not (packet.guards or packet.must_gain):
        return
    with open_card_samplers(session) as samplers, samplers.evaluator.batch():
        objective.require_scorable_start(samplers)
        guards.require_baseline_values(samplers)


def check(session: AttemptSession, report: Report) -> Report:
    """The report of a commit, as it stands after the gate, the measurements and the trial of its tests."""
    packet = session.packet
    if report.end is not End.COMPLETE or not (report.commit and packet.gated):
        return report
    report.measurement = packet.measured
    # Work that the tip holds already lands as nothing.
    is_measured = (packet.objective_is_due or packet.guards_are_due) and report.commit != packet.base
    if not (packet.checks.gate or is_measured):
        return report
    session.step(Step.SCORE)
    with open_card_samplers(session, report.commit) as samplers:
        evaluator = samplers.evaluator
        with evaluator.batch():
            candidate = CommitToCheck(report.commit, session.folder.path)
            try:
                evaluator.gate(candidate)
                if is_measured:
                    report = _measured(samplers, candidate, report)
            except RejectedError as error:
                if packet.checks.gate and error.by != "scorer":
                    return _red(session, evaluator, report, error.reason)
                return _ended(report, End.FAILED, error.reason)
        report.flaky = candidate.commit in evaluator.flaky
        if report.end is End.COMPLETE and packet.checks.gate and packet.tries_tests:
            report.tests = try_tests(session, evaluator, candidate.commit)
    if packet.tests_first and report.tests and (refusal := report.tests.refusal):
        return _ended(report, End.FAILED, refusal)
    return report


def _measured(samplers: CardSamplers, candidate: CommitToCheck, report: Report) -> Report:
    """The report with the commit's figures, and with the end that they call for."""
    packet = samplers.session.packet
    earlier = packet.measured
    measurement = CardMeasurement(
        base=packet.base,
        objective=earlier.objective if earlier else None,
        agent_seconds=earlier.agent_seconds if earlier else samplers.session.agent_seconds,
    )
    if packet.objective and packet.objective_is_due:
        measurement.objective = objective.measure(samplers, packet.objective, candidate, measurement.agent_seconds)
        report.score = measurement.objective.score.value
        report.unit = measurement.objective.unit
    if packet.guards_are_due and not measurement.refusal(must_gain=packet.must_gain):
        measurement.guards = guards.read(samplers, candidate)
    report.measurement = measurement
    refusal = measurement.refusal(must_gain=packet.must_gain)
    if of_tip := guards.broken_already(samplers, measurement.guards):
        notes = f"a guard is broken without this change too.\nWith it, {refusal}\n\nWithout it, {broken_words(of_tip)}"
        return _ended(report, End.BASE_RED, notes)
    return _ended(report, End.FAILED, refusal) if refusal else report


def _red(session: AttemptSession, evaluator: Evaluator, report: Report, failure: str) -> Report:
    """A card that meets a red gate for the second time is not blamed if the gate is red without its change too."""
    if session.packet.was_red:
        try:
            evaluator.gate(CommitToCheck(session.packet.base, session.folder.path, gate_log="gate-base"))
        except RejectedError as error:
            notes = f"the gate is red without this change too.\nWith it, {failure}\n\nWithout it, {error.reason}"
            return _ended(report, End.BASE_RED, notes)
    return _ended(report, End.GATE_RED, failure)


def _ended(report: Report, end: End, notes: str) -> Report:
    return report.model_copy(update={"end": end, "notes": notes})
