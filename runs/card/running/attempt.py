"""One attempt from start to end. Run again in the folder of a runner that died, it salvages what that one left."""

from collections.abc import Callable
from functools import partial

from runs.agents.usage import Charge
from runs.attempt.agent import AgentNote, spend_in
from runs.attempt.canary.report import UnsoundChecksError
from runs.attempt.events import Step
from runs.attempt.produce import Product
from runs.attempt.waiting import waiting_in
from runs.attempt.workspace import Workspace
from runs.card.records.context import ContextState, state_after
from runs.card.records.folder import AttemptFolder
from runs.card.records.packet import End, Halt, Kind, Packet, Report
from runs.card.running import canary, earlier_work, gate, landing, read_only_roles, saved_answers, work
from runs.card.running.guards import BlindGuardError
from runs.card.running.objective import StartUnscorableError
from runs.card.running.session import AttemptSession, stopped
from runs.errors import InterruptError, PawlError, explain
from runs.files import documents
from runs.files.atomic import write_atomic
from runs.files.remove import remove
from runs.files.text import count_lines
from runs.git import remote
from runs.git.commits import require_signing
from runs.git.limits import TooLargeError
from runs.outages import OutageError, despite_outages
from runs.process import descendants


def run(folder: AttemptFolder, is_signalled: Callable[[], bool]) -> None:
    """Carry out the folder's packet, and write its result. The caller holds the attempt's lock.

    If it stops waiting for a full disk, or the repository has gone, it raises and leaves all for a later runner.
    """
    packet = documents.load(folder.packet, Packet)
    assert packet
    session = AttemptSession(folder, packet, is_signalled)
    with waiting_in(folder.path, session.shell.must_stop, session.events.tell_of_wait):
        _write_result(session, _pin(session, _carry_out(session)))


def _carry_out(session: AttemptSession) -> Report:
    packet = session.packet
    commit = None
    left_out = ""
    try:
        report = _salvage(session) if session.is_salvaging else _begin(session)
        _excuse_a_stop_at_its_share(session, report)
        saved_answers.save(session, report)
        commit = report.commit
        left_out = report.left_out
        if packet.kind in (Kind.WORK, Kind.LAND):
            if session.is_salvaging and report.end is End.COMPLETE:
                canary.require_sound_checks(session)
            report = gate.check(session, report)
    except UnsoundChecksError as error:
        refused = [packet.checks.setup, packet.checks.gate]
        report = Report(end=End.BAD_CHECKS, notes=str(error), commit=commit, refused=refused)
    except BlindGuardError as error:
        report = Report(end=End.BAD_CHECKS, notes=str(error), commit=commit, blind_guards=error.names)
    except StartUnscorableError as error:
        report = Report(end=End.BASE_RED, notes=str(error), commit=commit)
    except InterruptError:
        report = stopped()
        report.commit = commit
    except TooLargeError as error:
        report = Report(end=End.FAILED, notes=f"the change is dropped: {error}")
    except (PawlError, OSError) as error:
        report = _after_failure(session, error)
        report.commit = commit
    finally:
        session.shell.end_lingering()
    report.left_out = left_out  # however the checks ended
    return report


def _excuse_a_stop_at_its_share(session: AttemptSession, report: Report) -> None:
    """An agent that was cut off at its share of a budget has not failed, and has left no answer to keep."""
    if report.end not in (End.CRASHED, End.UNCLEAR):
        return
    budgets = session.packet.budgets
    if reached := budgets.share.reached(spend_in(session.folder.path, budgets.stand_in).charged):
        report.end = End.STOPPED
        report.halt = Halt.BUDGET
        report.reclaimed = False
        report.notes = f"it was stopped at its share of the budget ({reached})"


def _after_failure(session: AttemptSession, error: PawlError | OSError) -> Report:
    """The report of an attempt that the machine has failed, or that was stopped while it waited for the remote."""
    if session.is_for_a_later_runner(error):
        raise error
    if isinstance(error, OutageError) and session.shell.must_stop():
        return stopped()
    return Report(end=End.LOST, notes=explain(error))


def _begin(session: AttemptSession) -> Report:
    packet = session.packet
    _enter_context(session)
    if packet.remote:
        despite_outages(partial(_fetch, session))
    if missing := despite_outages(partial(earlier_work.find_missing, session.repository, packet)):
        return Report(end=End.LOST, notes=f"git no longer has the earlier work ({missing[0][:10]})", missing=missing)
    if packet.agent:
        packet.agent.require_runnable(session.repository.root, "The mission", f"roles.{packet.role}")
        require_signing(session.repository, packet.checks.checkout.commits, "The mission")
    canary.require_sound_checks(session)
    gate.require_measurable(session)
    if answered := saved_answers.take_up(session):
        return answered
    if packet.agent and packet.remote:  # no agent starts while its work couldn't be stored
        despite_outages(partial(remote.require_pushable, session.repository, packet.remote, packet.base, packet.pin))
    if packet.kind is Kind.WORK:
        return work.work(session)
    if packet.kind is Kind.LAND:
        return landing.merge(session)
    return read_only_roles.read(session)


def _fetch(session: AttemptSession) -> None:
    packet = session.packet
    repository = session.repository if packet.repository else remote.clone(packet.remote)
    commits = (packet.base, packet.merges, packet.baseline if packet.guards else "")
    remote.fetch(repository, packet.remote, [commit for commit in commits if commit])


def _enter_context(session: AttemptSession) -> None:
    """Write context.json, by which a later runner knows that this one began."""
    packet = session.packet
    context = session.context
    context.iteration_count = packet.attempt
    context.max_iterations = packet.max_attempts
    context.variables = packet.variables
    about = {"mission", "card", "kind", "lane", "generation", "epoch"}
    context.metadata |= packet.model_dump(mode="json", include=about)
    if not context.history:
        context.enter(ContextState.CREATED, "the card's first attempt")
    if packet.kind in (Kind.LAND, Kind.SCREEN):
        state = context.state
    elif packet.kind in (Kind.REVIEW, Kind.RECOVER):
        state = ContextState.AUDITOR_EXECUTING
    else:
        state = ContextState.WORKER_EXECUTING
    session.enter(state, packet.reason or f"{packet.kind} begins")


def _salvage(session: AttemptSession) -> Report:
    folder = session.folder
    descendants.end(lambda: descendants.tagged(folder.tag))
    session.note("The runner died. Another is saving what it left.")
    report = documents.load(folder.unchecked, Report)
    for slot, claim in session.pool.claimed_by(folder.tag):
        workspace = session.workspace(slot, "judge" if slot.is_judges else "agent")
        workspace.reopen(claim)
        with session.using(workspace):
            if report is None and session.has_run_agent:
                report = _salvage_agents_work(session, workspace)
            if report:  # before teardown, which may be what killed the last runner
                _excuse_a_stop_at_its_share(session, report)
                saved_answers.save(session, report)
    return report or Report(end=End.LOST, notes="the runner died, and left no agent's work", reclaimed=True)


def _salvage_agents_work(session: AttemptSession, workspace: Workspace) -> Report:
    if session.packet.kind is not Kind.WORK:
        return read_only_roles.answer(session, workspace, None)
    product = Product(documents.load(session.folder.answered, Report) or work.answer(session, workspace, None))
    session.producer(workspace).capture(product)
    return work.save(session, product)


def _pin(session: AttemptSession, report: Report) -> Report:
    """Give the report's commit a ref, here and on the remote, so that git keeps it."""
    packet = session.packet
    if report.commit:
        try:
            session.repository.git("update-ref", "--no-deref", packet.pin, report.commit)
            if packet.remote:
                despite_outages(partial(remote.push, session.repository, packet.remote, report.commit, packet.pin))
        except (PawlError, OSError) as error:
            return _after_failure(session, error)
    return report


def _write_result(session: AttemptSession, report: Report) -> None:
    folder = session.folder
    budgets = session.packet.budgets
    report.left_out = session.fit_to_store(report.left_out)
    report.notes = session.fit_to_store("\n".join(filter(None, (report.notes, report.left_out))))
    report.spend = spend_in(folder.path, budgets.stand_in)
    if report.end in (End.CRASHED, End.UNCLEAR):
        is_at_its_cap = budgets.caps.reached(spend_in(folder.path, Charge()).charged)
        report.blameless = session.is_salvaging or bool(is_at_its_cap)
    report.conversation = (AgentNote.beside(folder.path) or AgentNote()).conversation
    report.agent_exit = session.agent_exit
    report.diff_lines = count_lines(folder.diff)
    if report.end is End.STOPPED and not report.halt and budgets.is_past_deadline(documents.now()):
        report.halt = Halt.BUDGET
        report.notes = "it was stopped at the mission's deadline"
    if report.result:
        session.context.worker_result = report.result.model_dump(mode="json", exclude={"follow_ups"})
    if report.summary:
        write_atomic(folder.path / "summary.md", report.summary + "\n", durable=False)
    session.enter(state_after(session.packet, report), report.notes)
    session.step(Step.DONE)
    report.context = session.context.model_dump(mode="json")
    remove(folder.scratch)
    documents.save(folder.result, report)
    folder.unchecked.unlink(missing_ok=True)
    folder.answered.unlink(missing_ok=True)
