"""Merging work onto the mission's tip: lanes with each other, or a card for landing. It moves no branch."""

from runs.attempt.events import Step
from runs.card.records.packet import End, Report
from runs.card.running import bounds, step_commits, unresolved
from runs.card.running.session import AttemptSession
from runs.errors import ConflictError
from runs.files.text import join_truncated
from runs.git.divergence import holds
from runs.git.merge import between, carry, stray_links
from runs.git.messages import with_list
from runs.git.real_merges import Footing
from runs.git.rewrites import Rewrite, replay_new_work


def merge(session: AttemptSession) -> Report:
    """Merge the packet's commits onto the tip, and report the commit that holds them."""
    packet = session.packet
    session.step(Step.MERGE)
    if packet.replays_since:
        return _replay(session)
    bare = session.footing()
    commit, conflicts = _merge_work(session) if packet.work else (bare.commit, bare.conflicts)
    footing = session.footing(commit)
    change = between(session.git, footing.commit, commit)
    change.save_redacted_diff(session.git, session.folder.diff, session.secrets)
    if not packet.work and (blocked := bounds.needs_a_person(session, bare)):
        return blocked
    if conflicts:
        other = packet.branch if packet.work else packet.merges_from
        notes = f"it conflicts with {other} in {join_truncated(conflicts)}"
        return Report(end=End.CONFLICT, notes=notes, commit=commit)
    if fault := bounds.markers_left(session, commit) or unresolved.fault_of(session, commit):
        return Report(end=End.CONFLICT, notes=fault, commit=commit)
    # Git follows a rename on the tip, so a merge can change a file that the work itself left alone.
    if violations := bounds.violations_of_card(session, change, [], footing):
        return Report(end=End.FAILED, notes=bounds.describe(violations), commit=commit)
    if fault := stray_links(session.git, change):
        return Report(end=End.FAILED, notes=fault, commit=commit)
    report = Report(end=End.COMPLETE, notes=f"it merges cleanly onto {packet.base[:10]}", commit=commit)
    if packet.message:
        report.commit = packet.base
        if change.paths or footing.merged:
            report.commit, report.step_commits = _to_land(session, commit, footing)
        if footing.merged:
            report.baseline = session.baseline_for(commit)
    return report


def _replay(session: AttemptSession) -> Report:
    """Report the branch's new work on top of the packet's commit, which then takes the branch's place."""
    packet = session.packet
    if not holds(session.repository, packet.base, packet.replays_since):
        return Report(end=End.COMPLETE, notes="a person has done it meanwhile", commit=packet.base)
    rewrite = Rewrite(packet.merges, packet.replays_since, packet.base)
    try:
        commit = replay_new_work(session.repository, rewrite, packet.checks.checkout.commits, session.warn)
    except ConflictError as error:
        return Report(end=End.CONFLICT, notes=str(error))
    report = Report(end=End.COMPLETE, notes=f"it replays cleanly onto {packet.merges[:10]}", commit=commit)
    report.baseline = session.baseline_for(commit)
    return report


def _merge_work(session: AttemptSession) -> tuple[str, list[str]]:
    """The tip with the packet's work, and the paths that conflict."""
    works = session.packet.work.values()
    commit = session.onto_for(*works)
    conflicts: list[str] = []
    for work in works:
        merged, clashes = carry(session.git, work, commit)
        commit = session.commit(merged.tree, commit, work)
        conflicts += clashes
    return commit, conflicts


def _to_land(session: AttemptSession, commit: str, footing: Footing) -> tuple[str, dict[str, str]]:
    """The commit that a card lands as, and that of each step. What it has merged from others are further parents."""
    of_steps = {}
    if any(step.commit for step in session.packet.card_steps):
        of_steps = step_commits.commit_each_step(session, commit, footing)
        *_, landing = of_steps.values()
    else:
        message = session.secrets.redact(with_list(session.packet.message, "Conflicts", footing.conflicts))
        landing = session.commit_to_land(f"{commit}^{{tree}}", footing.sides, message)
    session.note_footing(landing, footing)
    return landing, of_steps
