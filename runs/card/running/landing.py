"""Merging work onto the mission's tip: lanes with each other, or a card for landing. It moves no branch."""

from runs.attempt.events import Step
from runs.card.records.packet import End, Report
from runs.card.running import bounds
from runs.card.running.session import AttemptSession
from runs.files.text import join_truncated
from runs.git.merge import between, carry, stray_links


def merge(session: AttemptSession) -> Report:
    """Merge the packet's commits onto the tip, and report the commit that holds them."""
    packet = session.packet
    session.step(Step.MERGE)
    commit = session.onto
    conflicts: list[str] = []
    for work in packet.work.values():
        merged, clashes = carry(session.git, work, commit)
        commit = session.commit(merged.tree, commit, work)
        conflicts += clashes
    change = between(session.git, packet.base, commit)
    if packet.message:  # a card lands as one commit, or as none if its change is there already
        message = session.secrets.redact(packet.message)
        commit = session.commit_to_land(f"{commit}^{{tree}}", [packet.base], message) if change.paths else packet.base
    session.save_change(commit)
    if conflicts:
        notes = f"it conflicts with {packet.branch} in {join_truncated(conflicts)}"
        return Report(end=End.CONFLICT, notes=notes, commit=commit)
    if session.has_conflict_markers():
        return Report(end=End.CONFLICT, notes=bounds.CONFLICT_MARKERS, commit=commit)
    # Git follows a rename on the tip, so a merge can change a file that the work itself left alone.
    if violations := bounds.violations_of_card(session, change, allowed=[]):
        return Report(end=End.FAILED, notes=bounds.describe(violations), commit=commit)
    if fault := stray_links(session.git, change):
        return Report(end=End.FAILED, notes=fault, commit=commit)
    return Report(end=End.COMPLETE, notes=f"it merges cleanly onto {packet.base[:10]}", commit=commit)
