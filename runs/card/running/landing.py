"""Merging work onto the mission's tip: lanes with each other, or a card for landing. It moves no branch."""

from runs.attempt.events import Step
from runs.card.records.packet import End, Report
from runs.card.running.session import AttemptSession
from runs.files.text import join_truncated
from runs.git.merge import between, carry


def merge(site: AttemptSession) -> Report:
    packet = site.packet
    site.step(Step.MERGE)
    commit, conflicts = site.onto, []
    for work in packet.work.values():
        merged, clashes = carry(site.git, work, commit)
        commit = site.commit(merged.tree, commit, work)
        conflicts += clashes
    change = between(site.git, packet.base, commit)
    if packet.message:  # a card lands as one commit, or as none if its change is there already
        message = site.secrets.redact(packet.message)
        commit = site.commit(f"{commit}^{{tree}}", packet.base, message=message) if change.paths else packet.base
    site.save_change(commit)
    if site.has_conflict_markers() and not conflicts:
        return Report(end=End.CONFLICT, notes="conflict markers are left in the change", commit=commit)
    if conflicts:
        return Report(
            end=End.CONFLICT, notes=f"it conflicts with {packet.branch} in {join_truncated(conflicts)}", commit=commit
        )
    return Report(end=End.COMPLETE, notes=f"it merges cleanly onto {packet.base[:10]}", commit=commit)
