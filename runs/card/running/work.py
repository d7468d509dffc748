"""A worker's attempt: an agent's, a script's, or the check of an outside agent's commit."""

from contextlib import suppress

from runs.agents.last_words import ends_by_asking, says_it_is_blocked, says_it_is_unfinished, tells_of_work_done
from runs.attempt.agent import AgentRun
from runs.attempt.events import Step
from runs.attempt.produce import Producer, Product
from runs.attempt.scripts import Script
from runs.attempt.workspace import Workspace
from runs.card.records.packet import End, Report
from runs.card.records.results import Finder, RefusedError, WorkerResult, take_result_md_or_refuse
from runs.card.running import own_merges
from runs.card.running.bounds import commit_within_bounds, needs_a_person, on_the_tip
from runs.card.running.prompts import conflict_note, merge_note, protected_note, sides_note
from runs.card.running.session import AttemptSession, cut_off_by_the_disk, providers_fault, stopped
from runs.files import documents
from runs.files.text import join_truncated
from runs.git.conflicts import MergeConflict, paths_of
from runs.git.merge import between, carry
from runs.git.real_merges import Footing
from runs.project.target import merged_by_hand

_LAST_WORDS = 2000
_ENDS = {
    "phase_complete": End.COMPLETE,
    "subphase_complete": End.PARTIAL,
    "failed": End.FAILED,
    "blocked": End.BLOCKED,
    "nothing_to_do": End.NOTHING_TO_DO,
}


def work(session: AttemptSession) -> Report:
    """Do the card's work, on top of its earlier work and of all that has landed."""
    packet = session.packet
    if packet.reported:
        return _check_outside_work(session, packet.reported)
    start, conflicts = on_the_tip(session, None if packet.script else packet.work.get(packet.lane))
    footing = session.footing(start)
    if packet.merges and start == packet.base:
        return Report(end=End.COMPLETE, notes=f"{packet.branch} holds {packet.merges[:10]} already")
    if blocked := needs_a_person(session, footing):
        return blocked

    def run_worker(workspace: Workspace, notes: list[str]) -> Report:
        notes += _notes_on_merges(footing, conflicts, must_gain=packet.must_gain)
        if packet.phase.writes and (protected := [*session.check_files.names, *packet.checks.checkout.protect]):
            notes.append(protected_note(protected))
        for doubt in session.check_files.doubts:
            session.warn(doubt)
        try:
            if packet.script:
                session.step(Step.INVOKE_AGENT)
                return _run_script(session, workspace, "agent")
            report = session.without_secrets(answer(session, workspace, session.run_agent(workspace, notes=notes)))
            documents.save(session.folder.answered, report)  # a later runner can't see how it ended
            return report
        finally:
            remove_written_result(session, workspace)

    with session.produce(start, run_worker) as product:
        report = save(session, product)
    if packet.script and report.end is End.COMPLETE:
        return _run_script_again(session, report)
    return report


def _notes_on_merges(footing: Footing, conflicts: list[MergeConflict], *, must_gain: bool) -> list[str]:
    """`conflicts` are those of the card's earlier work with what has landed since."""
    notes = [merge_note(footing.merged, footing.explained)] if footing.merged else []
    if footing.conflicts and must_gain:
        notes.append("The objective must gain on each side of that merge, since their own gains are not this card's.")
    if conflicts:
        notes += [conflict_note(paths_of(conflicts)), sides_note(conflicts, "the earlier work")]
    return notes


def answer(session: AttemptSession, workspace: Workspace, run: AgentRun | None) -> Report:
    """What the agent says of its work. `run` is None if its runner died."""
    finder = session.finder(WorkerResult)
    ended_well = run is not None and run.result.ok
    try:
        stated = finder.stated(session.result_file(workspace))
        written = None if stated else _take_written_result(session, workspace)
    except RefusedError as error:
        if run and run.result.code is not None and not (run.fault or run.result.disk_was_full):
            return _unclear(str(error), finder.last_words[-_LAST_WORDS:])
        stated = written = None  # half written when the agent was cut off
    finally:
        remove_written_result(session, workspace)
    result = stated or written or finder.logged()
    if result and result.result == "phase_complete" and not (ended_well or written or finder.is_as_asked):
        result = None  # a word of success on the way to a crash
    if fault := providers_fault(run, has_answer=result is not None):
        return fault
    if run and run.result.disk_was_full and not stated:
        return cut_off_by_the_disk()
    if result and (stated or result.result != "phase_complete"):
        return _reported(result, inferred=stated is None)
    if result or ended_well:
        return _inferred(session, finder, result)
    if run is None:
        return Report(end=End.CRASHED, notes="the runner died before the agent gave a result", reclaimed=True)
    notes = run.failure_message("with no result, the agent")
    return Report(end=End.CRASHED, notes=notes, reclaimed=run.result.code is None)


def _inferred(session: AttemptSession, finder: Finder[WorkerResult], success: WorkerResult | None) -> Report:
    """The report of a worker that stated no result. It is complete, unless something says otherwise."""
    last_words = finder.last_words[-_LAST_WORDS:].strip()
    if finder.doubt:
        return _unclear(finder.doubt, last_words)
    if says_it_is_blocked(finder.last_words) or ends_by_asking(finder.last_words):
        return _reported(WorkerResult(result="blocked", summary=last_words), inferred=True)
    if says_it_is_unfinished(finder.last_words):
        return _unclear("the last message says that the work is unfinished", last_words)
    if success is None and session.packet.must_answer:
        return _unclear("it was asked for its result again, and gave none", last_words)
    agent = session.packet.agent
    is_a_models_reply = bool(last_words and agent and agent.speaks)  # and not a script's output, or silence
    if success is None and is_a_models_reply and not tells_of_work_done(finder.last_words):
        return _unclear("it gave none, and its last message doesn't say that the work is done", last_words)
    summary = finder.best_words(session.packet.extraction)
    return _reported(success or WorkerResult(result="phase_complete", summary=summary), inferred=True)


def _unclear(why: str, last_words: str) -> Report:
    return Report(end=End.UNCLEAR, notes=f"no clear result: {why}", summary=last_words)


def save(session: AttemptSession, product: Product[Report]) -> Report:
    """Commit the change and write the report down, so that a crash in the gate costs no agent's work."""
    if product.capture_error:
        raise product.capture_error
    report = product.result or stopped()
    if product.candidate:
        report = commit_within_bounds(session, report, own_merges.of_agent(session, product.candidate))
    if not session.packet.script:  # which is quicker run anew than trusted half checked
        documents.save(session.folder.unchecked, session.without_secrets(report))
    return report


def _reported(result: WorkerResult, *, inferred: bool = False) -> Report:
    end = _ENDS[result.result]
    notes = f"the worker reports: {result.result.replace('_', ' ')}"
    said = "\n".join([result.summary, *result.open_questions]).strip()
    if said and end is not End.COMPLETE:
        notes += f":\n{said}"
    return Report(end=end, notes=notes, summary=result.summary, result=result, inferred=inferred)


def _take_written_result(session: AttemptSession, workspace: Workspace) -> WorkerResult | None:
    """Read and remove a RESULT.md, unless the project has one of its own."""
    path = workspace.checkout.path / "RESULT.md"
    if not path.exists() or session.git("ls-tree", session.packet.base, "RESULT.md"):
        return None
    return take_result_md_or_refuse(path, session.secrets.redact)


def remove_written_result(session: AttemptSession, workspace: Workspace) -> None:
    """Remove a RESULT.md, which is never part of the change."""
    with suppress(RefusedError):
        _take_written_result(session, workspace)


def _check_outside_work(session: AttemptSession, result: WorkerResult) -> Report:
    report = _reported(result)
    theirs = session.packet.work.get("")
    if not theirs:
        return report
    session.step(Step.CAPTURE_DIFF)
    packet = session.packet
    merged = merged_by_hand(session.repository, session.git, packet.target, packet.base, theirs, packet.merges)
    if session.footing().merged and packet.merges not in merged:
        return Report(end=End.FAILED, notes=f"it doesn't merge {packet.merges}. Merge that commit with git")
    candidate, conflicts = carry(session.git, theirs, packet.base)
    if conflicts:
        notes = f"it conflicts with {session.packet.branch} in {join_truncated(conflicts)}"
        return Report(end=End.CONFLICT, notes=notes)
    if merged:
        candidate = own_merges.on_top_of(session, candidate, merged)
    candidate = candidate.save_redacted_diff(session.git, session.folder.diff, session.secrets)
    return commit_within_bounds(session, report, candidate)


def _run_script(session: AttemptSession, workspace: Workspace, log: str) -> Report:
    packet = session.packet
    result = workspace.run(log, Script(packet.script, packet.budgets.seconds))
    session.agent_exit = result.code
    if not result.ok:
        return Report(end=End.FAILED, notes=result.failure_message("the script"))
    return Report(end=End.COMPLETE, notes="the script gave the same change twice", summary=f"Ran: {packet.script}")


def _run_script_again(session: AttemptSession, report: Report) -> Report:
    """A script's change counts only if a second run, in a clean checkout, gives the same."""
    assert report.commit
    session.step(Step.DECIDE)
    with session.take_workspace("judge") as workspace:

        def run_script(setup_failure: str | None) -> Report:
            return _run_script(session, workspace, "script-rerun")

        producer = Producer(workspace, step=lambda step: None)
        with producer.produce(session.packet.base, session.folder.path, run_script, needs_setup=False) as again:
            if again.capture_error:
                raise again.capture_error
    session.save_change(report.commit)
    if again.result is None:
        return stopped()
    if again.result.end is not End.COMPLETE or not again.candidate:
        return again.result
    if differing := between(session.git, report.commit, again.candidate.tree).paths:
        notes = f"run again, the script gave another change, in {join_truncated(differing)}"
        return Report(end=End.FAILED, notes=notes)
    return report
