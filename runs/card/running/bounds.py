"""Committing the part of a worker's change that the card allows."""

from runs.attempt.path_rules import PathRule, PathRules, Violation
from runs.card.records.packet import End, Report
from runs.card.running.session import AttemptSession
from runs.git.candidate import Candidate
from runs.git.merge import between, carry, without

CONFLICT_MARKERS = "conflict markers are left in the change"


def on_the_tip(session: AttemptSession, earlier: str | None) -> tuple[str, list[str]]:
    """The earlier work with all that has landed since, and where the two conflict."""
    base = session.packet.base
    if not earlier or session.git("merge-base", session.onto, earlier) == base:
        return earlier or base, []
    merged, conflicts = carry(session.git, earlier, session.onto)
    return session.commit(merged.tree, earlier, session.onto), conflicts


def commit_within_bounds(session: AttemptSession, report: Report, candidate: Candidate) -> Report:
    """The report with its commit. It fails if a part of the change had to be dropped, or if there is no change."""
    packet = session.packet
    commit, fault = _commit_what_is_allowed(session, candidate)
    has_work = bool(between(session.git, packet.base, commit).paths)
    if has_work and not fault:
        session.save_change(commit)
        if session.has_conflict_markers():
            fault = CONFLICT_MARKERS
    if report.end is End.COMPLETE and not fault and not (has_work and _adds_to_earlier_phases(session, commit)):
        if packet.script:
            return Report(end=End.NOTHING_TO_DO, notes="the script changed nothing")
        fault = "it changed nothing"
    report.commit = commit if has_work else None
    if fault and report.end in (End.COMPLETE, End.PARTIAL, End.NOTHING_TO_DO):
        report.end = End.FAILED
        report.notes = fault
    return report


def describe(violations: list[Violation]) -> str:
    """What a change should have left alone, for its worker and for people."""
    words = "it changed " + ", and ".join(violation.describe("its paths") for violation in violations)
    if any(violation.rule is PathRule.PROTECTED for violation in violations):
        words += " (if the card is meant to change that, a person can name it in the card's paths)"
    return words


def _adds_to_earlier_phases(session: AttemptSession, commit: str) -> bool:
    earlier, _ = on_the_tip(session, session.packet.origin)
    return bool(between(session.git, earlier, commit).paths)


def _commit_what_is_allowed(session: AttemptSession, candidate: Candidate) -> tuple[str, str | None]:
    """The commit, and why anything was left out of it. A lane's paths bind this change; the card's, all its work."""
    packet = session.packet
    if candidate.leaks:
        return candidate.parent, "the change held the value of a secret variable, and is dropped"
    own, of_lane = _without_violations(session, candidate, PathRules(packet.lane_paths))
    card_rules = PathRules(packet.paths, protected=session.protected)
    whole, of_card = _without_violations(session, between(session.git, packet.base, own.tree), card_rules)
    is_new = between(session.git, candidate.parent, whole.tree).paths
    commit = session.commit(whole.tree, candidate.parent) if is_new else candidate.parent
    violations = of_lane + of_card
    return commit, f"{describe(violations)}. That part is dropped" if violations else None


def _without_violations(
    session: AttemptSession, change: Candidate, rules: PathRules
) -> tuple[Candidate, list[Violation]]:
    violations = rules.violations(change.paths)
    dropped = [path for violation in violations for path in violation.paths]
    return without(session.git, change, dropped) if dropped else change, violations
