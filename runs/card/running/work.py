"""A worker's attempt: an agent's, a script's, or the check of an outside agent's commit."""

from runs.attempt.agent import AgentRun
from runs.attempt.events import Step
from runs.attempt.workspace import Script, Workspace
from runs.card.records.packet import End, Report
from runs.card.records.results import RefusedError, WorkerResult, take_result_md
from runs.card.running.prompts import conflict_note
from runs.card.running.session import AttemptSession, providers_fault
from runs.errors import InterruptError
from runs.files import documents
from runs.files.text import join_truncated
from runs.git.candidate import Candidate
from runs.git.merge import between, carry, without
from runs.globs import Globs

_ENDS = {
    "phase_complete": End.COMPLETE,
    "subphase_complete": End.PARTIAL,
    "failed": End.FAILED,
    "blocked": End.BLOCKED,
    "nothing_to_do": End.NOTHING_TO_DO,
}


def work(site: AttemptSession) -> Report:
    packet = site.packet
    if packet.reported:
        return _outside(site, packet.reported)
    start, conflicts = _on_the_tip(site, None if packet.script else packet.work.get(packet.lane))
    site.step(Step.CREATE_WORKTREE)
    with site.checkout("agent", start) as workspace:
        notes = site.set_up(workspace, start) + [conflict_note(conflicts)] * bool(conflicts)
        workspace.mark_start()
        try:
            report = (
                _by_script(site, workspace)
                if packet.script
                else answer(site, workspace, site.ask(workspace, notes=notes))
            )
        except InterruptError:
            report = Report(end=End.STOPPED, notes="it was stopped")
        report = keep(site, workspace, report)
    return _run_again(site, report) if packet.script and report.end is End.COMPLETE else report


def answer(site: AttemptSession, workspace: Workspace, run: AgentRun | None) -> Report:
    """What the agent says of its work. `run` is None if its runner died."""
    finder, inferred = site.finder(WorkerResult), False
    written = _result_md(site, workspace)
    try:
        result = finder.stated(site.result_file(workspace))
    except RefusedError as error:
        if run and run.result.code is not None and not run.fault:
            return Report(end=End.FAILED, notes=str(error))
        result = None  # half written when the agent was cut off
    if not result:
        result, inferred = written or finder.logged(), True
    if fault := providers_fault(run, has_answer=result is not None):
        return fault
    if not result and run and run.result.ok:
        result = WorkerResult(result="phase_complete", summary=finder.best_words(site.packet.extraction))
    if not result:
        notes = (
            run.failure_message("with no result, the agent")
            if run
            else "the runner died before the agent gave a result"
        )
        return Report(end=End.CRASHED, notes=notes, reclaimed=not run or run.result.code is None)
    return _reported(result, inferred=inferred)


def keep(site: AttemptSession, workspace: Workspace, report: Report) -> Report:
    """Commit what was left in the checkout, and write the report down before the checkout is given up."""
    site.step(Step.CAPTURE_DIFF)
    if site.packet.phase.writes:
        _result_md(site, workspace)
        if candidate := workspace.capture():
            report = _within_bounds(site, report, candidate)
    if not site.packet.script:  # which is quicker run anew than trusted half checked
        documents.save(site.folder.unchecked, report)
    return report


def _reported(result: WorkerResult, *, inferred: bool = False) -> Report:
    end, said = _ENDS[result.result], "\n".join([result.summary, *result.open_questions]).strip()
    notes = f"the worker reports: {result.result.replace('_', ' ')}" + (
        f":\n{said}" if said and end is not End.COMPLETE else ""
    )
    return Report(end=end, notes=notes, summary=result.summary, result=result, inferred=inferred)


def _result_md(site: AttemptSession, workspace: Workspace) -> WorkerResult | None:
    path = workspace.checkout.path / "RESULT.md"
    if not path.exists() or site.git("ls-tree", site.packet.base, "RESULT.md"):  # the project's own is just a file
        return None
    return take_result_md(path, site.secrets.redact)


def _on_the_tip(site: AttemptSession, earlier: str | None) -> tuple[str, list[str]]:
    """The earlier work with all that has landed since, and where the two conflict."""
    base = site.packet.base
    if not earlier or site.git("merge-base", site.onto, earlier) == base:
        return earlier or base, []
    merged, conflicts = carry(site.git, earlier, site.onto)
    return site.commit(merged.tree, earlier, site.onto), conflicts


def _within_bounds(site: AttemptSession, report: Report, candidate: Candidate) -> Report:
    packet = site.packet
    commit, fault = _commit_what_is_allowed(site, candidate)
    has_work = bool(between(site.git, packet.base, commit).paths)
    if has_work and not fault:
        site.save_change(commit)
        fault = "conflict markers are left in the change" if site.has_conflict_markers() else None
    if not fault and not (has_work and between(site.git, _on_the_tip(site, packet.origin)[0], commit).paths):
        if packet.script and report.end is End.COMPLETE:
            return Report(end=End.NOTHING_TO_DO, notes="the script changed nothing")
        fault = "it changed nothing" if report.end is End.COMPLETE else None
    report.commit = commit if has_work else None
    if fault and report.end in (End.COMPLETE, End.PARTIAL, End.NOTHING_TO_DO):
        report.end, report.notes = End.FAILED, fault
    return report


def _commit_what_is_allowed(site: AttemptSession, candidate: Candidate) -> tuple[str, str | None]:
    """The commit, and why anything was left out of it."""
    if candidate.leaks:
        return candidate.parent, "the change held the value of a secret variable, and is dropped"
    own, strays = _confined(site, candidate, site.packet.lane_paths)
    whole, more = _confined(site, between(site.git, site.packet.base, own.tree), site.packet.paths)
    is_new = between(site.git, candidate.parent, whole.tree).paths
    fault = f"it changed {join_truncated([*strays, *more])}, which is outside its paths. That part is dropped"
    return site.commit(whole.tree, candidate.parent) if is_new else candidate.parent, fault if strays or more else None


def _confined(site: AttemptSession, change: Candidate, patterns: list[str]) -> tuple[Candidate, list[str]]:
    allowed = Globs(patterns)
    outside = [path for path in change.paths if patterns and not allowed.match(path)]
    return without(site.git, change, outside) if outside else change, outside


def _outside(site: AttemptSession, result: WorkerResult) -> Report:
    report, theirs = _reported(result), site.packet.work.get("")
    if not theirs:
        return report
    site.step(Step.CAPTURE_DIFF)
    candidate, conflicts = carry(site.git, theirs, site.packet.base)
    if conflicts:
        return Report(end=End.CONFLICT, notes=f"it conflicts with {site.packet.branch} in {join_truncated(conflicts)}")
    candidate.save_diff(site.git, site.folder.diff)
    return _within_bounds(site, report, candidate.redact_diff(site.git, site.folder.diff, site.secrets))


def _by_script(site: AttemptSession, workspace: Workspace, name: str = "agent") -> Report:
    site.step(Step.INVOKE_AGENT if name == "agent" else Step.DECIDE)
    result = workspace.run(name, Script(site.packet.script, site.packet.budgets.seconds))
    site.agent_exit = result.code
    if not result.ok:
        return Report(end=End.FAILED, notes=result.failure_message("the script"))
    return Report(end=End.COMPLETE, notes="the script gave the same change twice", summary=f"Ran: {site.packet.script}")


def _run_again(site: AttemptSession, report: Report) -> Report:
    assert report.commit
    with site.checkout("judge", site.packet.base) as workspace:
        workspace.set_up()
        workspace.mark_start()
        again = _by_script(site, workspace, "script-rerun")
        candidate = workspace.capture()
    site.save_change(report.commit)
    if again.end is not End.COMPLETE or not candidate:
        return again
    if differing := between(site.git, report.commit, candidate.tree).paths:
        return Report(
            end=End.FAILED, notes=f"run again, the script gave another change, in {join_truncated(differing)}"
        )
    return report
