"""The read-only roles: the auditor, the reader of a crashed attempt's work, and the planner."""

from runs.attempt.agent import AgentRun
from runs.attempt.events import Step
from runs.attempt.workspace import Workspace
from runs.card.records.packet import End, Kind, Report
from runs.card.records.results import Answer, AuditorResult, PlannerResult, RecoveryResult, RefusedError
from runs.card.running.session import AttemptSession, providers_fault
from runs.files.text import excerpt

_DIFF_BYTES = 200_000
_ANSWERS: dict[Kind, tuple[type[Answer], str]] = {
    Kind.REVIEW: (AuditorResult, "verdict"),
    Kind.RECOVER: (RecoveryResult, "finding"),
    Kind.PLAN: (PlannerResult, "plan"),
}


def read(site: AttemptSession) -> Report:
    packet, diffs, notes = site.packet, {}, []
    is_a_choice = len(packet.work) > 1
    for lane, commit in packet.work.items():
        path = site.folder.path / f"changes-{lane}.diff" if is_a_choice else site.folder.diff
        change, room = site.save_change(commit, path), _DIFF_BYTES // len(packet.work)
        diffs[lane if is_a_choice else ""] = excerpt(path, room)
        if path.stat().st_size > room:
            notes.append(f"The change {lane} is cut short below. All of it: git diff {change.parent} {commit}")
    start = packet.base if is_a_choice else next(iter(packet.work.values()), packet.base)
    site.step(Step.CREATE_WORKTREE)
    with site.checkout("agent", start) as workspace:
        notes += site.set_up(workspace, start)
        return answer(site, workspace, site.ask(workspace, notes=notes, diffs=diffs))


def answer(site: AttemptSession, workspace: Workspace, run: AgentRun | None) -> Report:
    """`run` is None if its runner died."""
    kind, what = _ANSWERS[site.packet.kind]
    finder, inferred = site.finder(kind), False
    why = run.failure_message("the agent") if run else "the runner died"
    try:
        if not (found := finder.stated(site.result_file(workspace))):
            found, inferred = finder.logged(), True
    except RefusedError as error:
        found, why = None, str(error)
    if isinstance(found, AuditorResult) and found.verdict == "DONE" and not site.result_file(workspace).exists():
        # A pass that wasn't written down counts only from an auditor that ended well, and didn't go on to say more.
        went_on = inferred and site.packet.agent and site.packet.agent.speaks
        found = found if run and run.result.ok and not went_on else None
    if fault := providers_fault(run, has_answer=found is not None):
        return fault
    if isinstance(found, AuditorResult):
        site.context.auditor_result = found.model_dump(mode="json")
        end = {"DONE": End.COMPLETE, "RETRY": End.RETRY, "IMPOSSIBLE": End.IMPOSSIBLE}[found.verdict]
        feedback = found.feedback or found.reason
        notes = f"the auditor says {found.verdict}" + ", by its log" * inferred
        return Report(end=end, notes=notes, summary=feedback, winner=found.winner, inferred=inferred)
    if isinstance(found, RecoveryResult):
        end = {"success": End.COMPLETE, "partial": End.PARTIAL, "failed": End.FAILED}[found.result]
        return Report(end=end, notes=f"the recovery read says {found.result}", summary=found.summary, inferred=inferred)
    if isinstance(found, PlannerResult):
        notes = f"the planner proposes {len(found.cards)} cards"
        return Report(end=End.COMPLETE, notes=notes, summary=found.summary, cards=found.cards, inferred=inferred)
    return Report(end=End.UNCLEAR, notes=f"no clear {what}: {why}", reclaimed=not run)
