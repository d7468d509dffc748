"""Committing the part of a worker's change that the card allows."""

from dataclasses import replace

from runs.attempt.path_rules import PathRule, PathRules, Violation
from runs.attempt.protection.found import CheckFiles
from runs.card.records.packet import End, Report
from runs.card.running import unresolved
from runs.card.running.check_files import check_files_of
from runs.card.running.session import AttemptSession
from runs.files.text import join_truncated
from runs.git.candidate import Candidate
from runs.git.conflicts import MergeConflict, merge_and_explain, paths_of
from runs.git.left_out import describe_left_out
from runs.git.merge import between, screened, without
from runs.git.real_merges import Footing, with_markers
from runs.globs import Globs

CONFLICT_MARKERS = "conflict markers are left in the change"


def on_the_tip(session: AttemptSession, earlier: str | None) -> tuple[str, list[MergeConflict]]:
    """The earlier work with all that has landed since, and where the two conflict."""
    base = session.packet.base
    if not earlier:
        return session.footing().commit, []
    onto = session.onto_for(earlier)
    if session.git("merge-base", onto, earlier) == base:
        return earlier, []
    tree, _, conflicts = merge_and_explain(session.git, earlier, onto)
    return session.commit(tree, earlier, onto), conflicts


def needs_a_person(session: AttemptSession, footing: Footing) -> Report | None:
    """The report of a merge that conflicts in a file which the card may not change."""
    if not footing.conflicts:
        return None
    resolution = Candidate(footing.commit, footing.commit, footing.conflicts)
    if violations := violations_of_card(session, resolution, session.packet.paths, footing):
        notes = unresolved.for_a_person(violations, session.packet.branch, footing.merged)
        return Report(end=End.BLOCKED, notes=notes, blameless=True)
    return None


def markers_left(session: AttemptSession, commit: str) -> str | None:
    """What is wrong, if the commit still holds a conflict. Its change has been saved."""
    if paths := with_markers(session.git, session.footing(commit), commit):
        return f"conflict markers are left in {join_truncated(paths)}"
    return CONFLICT_MARKERS if session.has_conflict_markers() else None


def commit_within_bounds(session: AttemptSession, report: Report, candidate: Candidate) -> Report:
    """The report with its commit. It fails if a part of the change had to be dropped, or if there is no change."""
    packet = session.packet
    if packet.reported:  # an outside agent's commit, which no checkout of Pawl's has screened
        candidate = screened(session.git, candidate, _supplied_by_pawl(session))
    report.left_out = describe_left_out(candidate.left_out)
    commit, fault = _commit_what_is_allowed(session, candidate)
    is_a_merge = bool(session.footing(commit).merged)
    has_work = is_a_merge or bool(between(session.git, packet.base, commit).paths)
    if has_work and not fault:
        session.save_change(commit)
        fault = markers_left(session, commit)
    if is_a_merge and report.result:
        commit = unresolved.note_those_named(session, commit, f"{report.result.summary}\n{report.result.body}")
    if is_a_merge and report.end is End.COMPLETE:
        fault = ", and ".join(filter(None, (fault, unresolved.fault_of(session, commit))))
    is_in_doubt = report.end is End.COMPLETE and not fault and not is_a_merge
    if is_in_doubt and not (has_work and _adds_to_earlier_phases(session, commit)):
        if packet.script:
            return Report(end=End.NOTHING_TO_DO, notes="the script changed nothing", left_out=report.left_out)
        fault = "it changed nothing"
    report.commit = commit if has_work else None
    report.adds_nothing = commit == candidate.parent
    if fault and report.end in (End.COMPLETE, End.PARTIAL, End.NOTHING_TO_DO, End.UNCLEAR):
        report.end = End.FAILED
        report.notes = fault
    return report


def violations_of_card(
    session: AttemptSession, change: Candidate, allowed: list[str], footing: Footing | None = None
) -> list[Violation]:
    """The rules that all of a card's work breaks. An empty `allowed` allows any path."""
    footing = footing or session.footing()
    of_sides = [session.check_files, *(check_files_of(session.packet, session.git, side) for side in footing.merged)]
    manifests: dict[str, str] = {}
    for check_files in of_sides:
        manifests |= _changed_entries(session, check_files, change, footing)
    protected = [path for check_files in of_sides for path in check_files.paths]
    rules = PathRules(allowed, session.packet.checks.checkout.protect, [*protected, *manifests])
    return [replace(violation, names=manifests) for violation in rules.violations(change.touched)]


def describe(violations: list[Violation]) -> str:
    """What a change should have left alone, for its worker and for people."""
    words = "it changed " + ", and ".join(violation.describe("its paths") for violation in violations)
    if any(violation.rule is PathRule.PROTECTED for violation in violations):
        words += " (if the card is meant to change that, a person can name it in the card's paths)"
    return words


def _changed_entries(
    session: AttemptSession, check_files: CheckFiles, change: Candidate, footing: Footing
) -> dict[str, str]:
    """A manifest with conflict markers can't be read, so there the entries may be those of any one side."""
    changed = check_files.changed_entries(session.git, change)
    for side in footing.sides if footing.conflicts else ():
        differing = check_files.changed_entries(session.git, replace(change, parent=side))
        changed = {path: name for path, name in changed.items() if path in differing or path not in footing.conflicts}
    return changed


def _supplied_by_pawl(session: AttemptSession) -> Globs:
    settings = session.packet.checks.checkout
    return Globs([*settings.copy_paths, *(settings.setup_cache.paths if settings.setup_cache else ())])


def _adds_to_earlier_phases(session: AttemptSession, commit: str) -> bool:
    earlier, _ = on_the_tip(session, session.packet.origin)
    return bool(between(session.git, earlier, commit).paths)


def _commit_what_is_allowed(session: AttemptSession, candidate: Candidate) -> tuple[str, str | None]:
    """The commit, and why anything was left out of it. A lane's paths bind this change; the card's, all its work."""
    packet = session.packet
    if candidate.leaks:
        return candidate.parent, "the change held the value of a secret variable, and is dropped"
    of_lane = [
        each for each in PathRules(packet.lane_paths).violations(candidate.touched) if each.rule is PathRule.OUTSIDE
    ]
    of_lane += _outside_its_steps(session, candidate)
    own = _without_violations(session, candidate, of_lane)
    footing = session.footing(candidate.parent)
    whole = replace(between(session.git, footing.commit, own.tree), displaced=own.displaced)
    of_card = violations_of_card(session, whole, packet.paths, footing)
    whole = _without_violations(session, whole, of_card)
    is_new = between(session.git, candidate.parent, whole.tree).paths
    commit = session.commit(whole.tree, candidate.parent) if is_new else candidate.parent
    violations = of_lane + of_card
    return commit, f"{describe(violations)}. That part is dropped" if violations else None


def _outside_its_steps(session: AttemptSession, change: Candidate) -> list[Violation]:
    """A step keeps to its own paths, and a rework to those of any step that is done.

    Either may also resolve a conflict between the earlier steps and what has landed since.
    """
    steps = session.packet.card_steps
    if not steps:
        return []
    touched = list(change.touched)
    binding = steps[-1:] if session.packet.card_step else steps
    allowed = {path for step in binding for path in step.allowed_among(touched)}
    if not allowed.issuperset(touched):
        _, conflicts = on_the_tip(session, next((step.commit for step in reversed(steps) if step.commit), None))
        allowed.update(paths_of(conflicts))
    outside = [path for path in touched if path not in allowed]
    return [Violation(PathRule.OUTSIDE, outside)] if outside else []


def _without_violations(session: AttemptSession, change: Candidate, violations: list[Violation]) -> Candidate:
    dropped = [path for violation in violations for path in violation.paths]
    return without(session.git, change, dropped) if dropped else change
