"""The read-only roles: the auditor, the screener, the reader of a crashed attempt's work, and the planner."""

from runs.attempt.agent import AgentRun
from runs.attempt.workspace import Workspace
from runs.card.records.packet import End, Kind, Report
from runs.card.records.results import Answer, AuditorResult, PlannerResult, RecoveryResult, RefusedError, ScreenerResult
from runs.card.running.prompts import merge_note
from runs.card.running.session import AttemptSession, cut_off_by_the_disk, providers_fault, stopped
from runs.files import documents
from runs.files.text import excerpt

_DIFF_BYTES = 200_000
_ANSWERS: dict[Kind, tuple[type[Answer], str]] = {
    Kind.REVIEW: (AuditorResult, "verdict"),
    Kind.SCREEN: (ScreenerResult, "figure"),
    Kind.RECOVER: (RecoveryResult, "finding"),
    Kind.PLAN: (PlannerResult, "plan"),
}
_VERDICTS = {"DONE": End.COMPLETE, "RETRY": End.RETRY, "IMPOSSIBLE": End.IMPOSSIBLE}
_FINDINGS = {"success": End.COMPLETE, "partial": End.PARTIAL, "failed": End.FAILED}


def read(session: AttemptSession) -> Report:
    """Show the agent the work that the packet names, and report its answer."""
    packet = session.packet
    diffs, long_diffs = _diffs(session)
    commits = list(packet.work.values())
    start = commits[0] if len(commits) == 1 else packet.base

    def run_reader(workspace: Workspace, notes: list[str]) -> Report:
        cut = [f"A change is cut short below. All of it is in {workspace.exchange / name}" for name in long_diffs]
        footings = [footing for footing in map(session.footing, commits) if footing.merged]
        notes = [*(merge_note(each.merged, each.explained, for_a_reader=True) for each in footings), *notes]
        run = session.run_agent(workspace, notes=cut + notes, diffs=diffs, files=long_diffs)
        return answer(session, workspace, run)

    with session.produce(start, run_reader) as product:
        report = session.without_secrets(product.result or stopped())
        documents.save(session.folder.unchecked, report, durable=False)  # a crash in teardown must not cost the answer
    return report


def answer(session: AttemptSession, workspace: Workspace, run: AgentRun | None) -> Report:
    """What the agent has answered. `run` is None if its runner died."""
    kind, what = _ANSWERS[session.packet.kind]
    finder = session.finder(kind)
    result_file = session.result_file(workspace)
    ended_well = run is not None and run.result.ok
    ending = run.failure_message("the agent") if run else "the runner died"
    try:
        stated = finder.stated(result_file)
        found = stated or finder.logged()
        why = finder.doubt or f"there is none in the result file or the last message; {ending}"
    except RefusedError as error:
        stated = found = None
        why = str(error)
    inferred = stated is None
    is_unwritten_pass = isinstance(found, AuditorResult) and found.verdict == "DONE" and not result_file.exists()
    if is_unwritten_pass and not _ended_on_its_verdict(session, run, inferred=inferred):
        found = None
        why = f"a pass counts only in the result file, or in the last message of an agent that exits 0; {ending}"
    if isinstance(found, RecoveryResult) and found.result == "success" and not (ended_well or finder.is_as_asked):
        found = None
    is_on_file = result_file.exists() and (ended_well or run is None)
    if isinstance(found, ScreenerResult) and not (is_on_file or _ended_on_its_verdict(session, run, inferred=inferred)):
        found = None
        why = f"a figure counts only from a screener that ends on it, and exits 0; {ending}"
    if fault := providers_fault(run, has_answer=found is not None):
        return fault
    if found is None and run and run.result.disk_was_full:
        return cut_off_by_the_disk()
    if found is None:
        return Report(end=End.UNCLEAR, notes=f"no clear {what}: {why}", reclaimed=not run)
    if isinstance(found, ScreenerResult):
        return _screened(session, found, inferred=inferred)
    if isinstance(found, AuditorResult):
        session.context.auditor_result = found.model_dump(mode="json")
    return _reported(found, inferred=inferred)


def _diffs(session: AttemptSession) -> tuple[dict[str, str], dict[str, str]]:
    """The diffs for the prompt, by lane where there is a choice; and by file name, the whole of each that is cut short.

    A reader may have no shell to ask git with.
    """
    work = session.packet.work
    diffs = {}
    long_diffs = {}
    for lane, commit in work.items():
        is_a_choice = len(work) > 1
        path = session.folder.path / f"changes-{lane}.diff" if is_a_choice else session.folder.diff
        session.save_change(commit, path)
        room = _DIFF_BYTES // len(work)
        diffs[lane if is_a_choice else ""] = excerpt(path, room)
        if path.stat().st_size > room:
            long_diffs[path.name] = path.read_bytes().decode(errors="replace")
    return diffs, long_diffs


def _ended_on_its_verdict(session: AttemptSession, run: AgentRun | None, *, inferred: bool) -> bool:
    """A pass that wasn't written down counts only from an auditor that ended well, and didn't go on to say more."""
    agent = session.packet.agent
    went_on = inferred and agent is not None and agent.speaks is not None
    return run is not None and run.result.ok and not went_on


def _screened(session: AttemptSession, found: ScreenerResult, *, inferred: bool) -> Report:
    """The screener's figure. It is the captain that holds it against the bars."""
    return Report(
        end=End.COMPLETE,
        notes=f"the screener puts the chance of a defect at {found.p_defect:g}",
        summary=found.feedback,
        inferred=inferred,
        p_defect=found.p_defect,
        saw_only_a_part=session.folder.diff.stat().st_size > _DIFF_BYTES,
    )


def _reported(found: Answer, *, inferred: bool) -> Report:
    if isinstance(found, AuditorResult):
        notes = f"the auditor says {found.verdict}"
        if inferred:
            notes += ", by its log"
        summary = found.feedback or found.reason
        return Report(
            end=_VERDICTS[found.verdict], notes=notes, summary=summary, winner=found.winner, inferred=inferred
        )
    if isinstance(found, RecoveryResult):
        notes = f"the recovery read says {found.result}"
        return Report(end=_FINDINGS[found.result], notes=notes, summary=found.summary, inferred=inferred)
    assert isinstance(found, PlannerResult)
    notes = f"the planner proposes {len(found.cards)} cards"
    return Report(end=End.COMPLETE, notes=notes, summary=found.summary, cards=found.cards, inferred=inferred)
