"""Telling a red gate from a flaky one, and from one that was red before the change, by running it."""

from runs.attempt.evaluator import Scorer
from runs.attempt.events import Step
from runs.attempt.workspace import Script
from runs.card.records.packet import End, Report
from runs.card.running.session import AttemptSession
from runs.scoring.parse import NoScoreError


def check(site: AttemptSession, report: Report) -> Report:
    """The report of a commit, as it stands after the gate and the card's objective."""
    packet = site.packet
    if report.end is not End.COMPLETE or not (report.commit and packet.gated):
        return report
    if packet.checks.gate:
        site.step(Step.SCORE)
        if _complaint(site, report.commit, "gate"):
            if red := _complaint(site, report.commit, "gate-rerun"):
                return _red(site, report, red)
            report.flaky = True
            site.warn("The gate failed, and then passed on the same files: it is flaky.")
    return _score(site, report) if packet.objective else report


def _red(site: AttemptSession, report: Report, red: str) -> Report:
    if site.packet.was_red and (before := _complaint(site, site.packet.base, "gate-base")):
        notes = f"the gate is red without this change too.\nWith it, {red}\n\nWithout it, {before}"
        return report.model_copy(update={"end": End.BASE_RED, "notes": notes})
    return report.model_copy(update={"end": End.GATE_RED, "notes": red})


def _complaint(site: AttemptSession, commit: str, name: str) -> str | None:
    """Each run gets a clean checkout, so that none passes on what another left."""
    checks = site.packet.checks
    with site.checkout("judge", commit) as workspace:
        if complaint := workspace.set_up():
            return complaint
        result = workspace.run(name, Script(checks.gate, checks.gate_timeout))
        return None if result.ok else result.failure_message("the gate")


def _score(site: AttemptSession, report: Report) -> Report:
    objective = site.packet.objective
    assert objective
    assert report.commit
    with site.checkout("judge", report.commit) as workspace:
        if not (complaint := workspace.set_up()):
            scorer = Scorer(Script(objective.command, objective.timeout), objective.parse)
            try:
                return report.model_copy(update={"score": scorer.run(workspace)})
            except NoScoreError as error:
                complaint = str(error)
    return report.model_copy(update={"end": End.FAILED, "notes": complaint})
