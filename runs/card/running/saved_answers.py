"""An agent's answer, kept in git with its change, so that whatever fails after it, no agent is paid for it again.

A machine that is lost takes its files with it, so in a fleet the answer goes to the remote.
"""

from functools import partial

from runs.card.records.packet import End, Kind, Report
from runs.card.running.bounds import on_the_tip
from runs.card.running.session import AttemptSession
from runs.files.documents import Document
from runs.git import remote
from runs.outages import despite_outages

_NO_ANSWER = (End.STOPPED, End.PROVIDER, End.LOST)


class SavedAnswer(Document):
    """The message of a commit, whose parent is the answer's change."""

    report: Report  # as it stood before the gate
    agent_seconds: float = 0


def save(session: AttemptSession, report: Report) -> None:
    """Keep what this attempt's agent has answered. Safe to repeat."""
    packet = session.packet
    if not (packet.agent and packet.answers and session.has_run_agent) or report.end in _NO_ANSWER:
        return
    ref = f"{packet.answers}/{session.folder.path.name}"
    commit = session.repository.resolve(ref) if session.is_salvaging else None
    if commit is None:
        parent = report.commit or packet.base
        text = SavedAnswer(report=session.without_secrets(report), agent_seconds=session.agent_seconds)
        commit = session.commit(f"{parent}^{{tree}}", parent, message=text.model_dump_json())
        session.repository.git("update-ref", "--no-deref", ref, commit)
    if packet.remote:
        despite_outages(partial(remote.push, session.repository, packet.remote, commit, ref))


def take_up(session: AttemptSession) -> Report | None:
    """The answer of an attempt that was cut short, on today's tip. None if there is none, or if it now conflicts."""
    packet = session.packet
    saved = _find(session) if packet.agent and packet.resumes else None
    if saved is None:
        return None
    report = saved.report
    if packet.kind is Kind.WORK and report.commit:
        packet.work[packet.lane] = report.commit  # where an agent must resolve a conflict, it goes on from here
        report.commit, conflicts = on_the_tip(session, report.commit)
        if conflicts:
            return None
        session.save_change(report.commit)
    session.agent_seconds = saved.agent_seconds
    session.note("The agent had given its answer before the last attempt was cut short, so it doesn't run again.")
    return report


def _find(session: AttemptSession) -> SavedAnswer | None:
    packet = session.packet
    repository = session.repository
    listed = repository.git("for-each-ref", "--format=%(refname) %(objectname)", packet.answers).split()
    found = dict(zip(listed[::2], listed[1::2], strict=True))
    if packet.remote:
        found |= despite_outages(partial(remote.refs_under, repository, packet.remote, packet.answers))
    if not found:
        return None
    commit = found[max(found)]
    if packet.remote:
        despite_outages(partial(remote.fetch, repository, packet.remote, [commit]))
    return SavedAnswer.model_validate_json(repository.subject(commit))
