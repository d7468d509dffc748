"""One attempt from start to end. Run again in the folder of a runner that died, it salvages what that one left."""

from collections.abc import Callable

from runs.attempt.agent import spend_in
from runs.attempt.events import Step
from runs.card.records.context import ContextState, state_after
from runs.card.records.folder import AttemptFolder
from runs.card.records.packet import End, Halt, Kind, Packet, Report
from runs.card.running import gate, landing, read_only_roles, work
from runs.card.running.session import AttemptSession
from runs.errors import InterruptError, PawlError, explain
from runs.files import documents
from runs.files.remove import remove
from runs.files.text import count_lines, printable
from runs.git import remote
from runs.git.limits import TooLargeError
from runs.process import descendants


def run(folder: AttemptFolder, is_signalled: Callable[[], bool]) -> None:
    """The caller holds the attempt's lock."""
    packet = documents.load(folder.packet, Packet)
    assert packet
    has_died = folder.context.exists()
    site = AttemptSession(folder, packet, is_signalled)
    report = None
    try:
        report = _salvage(site) if has_died else _begin(site)
        report = gate.check(site, report) if packet.kind in (Kind.WORK, Kind.LAND) else report
    except InterruptError:
        report = Report(end=End.STOPPED, notes="it was stopped", commit=report and report.commit)
    except TooLargeError as error:
        report = Report(end=End.FAILED, notes=f"the change is dropped: {error}")
    except (PawlError, OSError) as error:
        report = Report(end=End.LOST, notes=explain(error), commit=report and report.commit)
    finally:
        site.shell.end_lingering()
    _finish(site, report)


def _begin(site: AttemptSession) -> Report:
    packet, context = site.packet, site.context
    context.iteration_count, context.max_iterations = packet.attempt, packet.max_attempts
    context.variables = packet.variables
    context.metadata |= packet.model_dump(
        mode="json", include={"mission", "card", "kind", "lane", "generation", "epoch"}
    )
    if not context.history:
        context.enter(ContextState.CREATED, "the card's first attempt")
    at_work = (
        ContextState.AUDITOR_EXECUTING if packet.kind in (Kind.REVIEW, Kind.RECOVER) else ContextState.WORKER_EXECUTING
    )
    site.enter(context.state if packet.kind is Kind.LAND else at_work, packet.reason or f"{packet.kind} begins")
    if packet.remote:
        repository = site.repository if packet.repository else remote.clone(packet.remote)
        remote.fetch(repository, packet.remote, filter(None, (packet.base, packet.origin, *packet.work.values())))
    if packet.agent:
        packet.agent.require_runnable(site.repository.root, "The mission", f"roles.{packet.role}")
    return {Kind.WORK: work.work, Kind.LAND: landing.merge}.get(packet.kind, read_only_roles.read)(site)


def _salvage(site: AttemptSession) -> Report:
    folder, packet = site.folder, site.packet
    descendants.end(lambda: descendants.tagged(folder.tag))
    site.warn("The runner died. Another is saving what it left.")
    report = documents.load(folder.unchecked, Report)
    for slot, claim in site.pool.claimed_by(folder.tag):
        workspace = site.workspace(slot, "agent")
        workspace.reopen(claim)
        try:
            if report is None and (folder.path / "agent.json").exists():
                if packet.kind is Kind.WORK:
                    report = work.keep(site, workspace, work.answer(site, workspace, None))
                else:
                    report = read_only_roles.answer(site, workspace, None)
        finally:
            site.put_away(workspace)
    return report or Report(end=End.LOST, notes="the runner died, and left no agent's work", reclaimed=True)


def _finish(site: AttemptSession, report: Report) -> None:
    folder, packet = site.folder, site.packet
    if report.commit:
        try:
            site.repository.git("update-ref", "--no-deref", packet.pin, report.commit)
            if packet.remote:
                remote.push(site.repository, packet.remote, report.commit, packet.pin)
        except (PawlError, OSError) as error:
            report = Report(end=End.LOST, notes=explain(error))
    report.notes = site.secrets.redact(printable(report.notes))
    report.spend = spend_in(folder.path, packet.budgets.stand_in)
    if report.end in (End.CRASHED, End.UNCLEAR) and (reached := packet.budgets.share.reached(report.spend.charged)):
        report.end = End.STOPPED
        report.halt = Halt.BUDGET
        report.reclaimed = False
        report.notes = f"it was stopped at its share of the budget ({reached})"
    report.agent_exit = site.agent_exit
    report.diff_lines = count_lines(folder.diff)
    if report.result:
        site.context.worker_result = report.result.model_dump(mode="json", exclude={"follow_ups"})
    if report.summary:
        (folder.path / "summary.md").write_text(report.summary + "\n", encoding="utf-8")
    site.enter(state_after(packet, report), report.notes)
    site.step(Step.DONE)
    report.context = site.context.model_dump(mode="json")
    remove(folder.scratch)
    documents.save(folder.result, report)
    folder.unchecked.unlink(missing_ok=True)
