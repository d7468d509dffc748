"""The run: recover, measure the baseline, then iterate until a stop rule holds."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from runs.agents.failures import Fault, back_off
from runs.agents.usage import Charge
from runs.errors import InterruptError, PawlError, explain
from runs.experiment import baseline, recovery
from runs.experiment.bench import open_bench
from runs.experiment.crew import Crew
from runs.experiment.folder import Folder
from runs.experiment.ledger import Ledger, Listener
from runs.experiment.limits import limit_reached
from runs.experiment.preflight import Options, Plan, preflight
from runs.experiment.referee import Referee
from runs.experiment.requests import Inbox
from runs.experiment.state import Step
from runs.experiment.stops import Reason, Stop, Trouble, struck_out
from runs.files.documents import now
from runs.git.slots import Pool
from runs.process import descendants
from runs.process.shell import Shell

_BACK_OFF = 1.0


def run(folder: Folder, options: Options, listener: Listener, on_start: Callable[[], None] = lambda: None) -> Stop:
    """The caller holds the run's lock. Raises only for what is refused before the run begins."""
    inbox = Inbox(folder)
    descendants.end(lambda: recovery.leftovers(folder))
    shell = Shell(folder.tag, inbox.is_urgent)  # first, so that a git which outlives this runner bears its tag too
    plan = preflight(folder, options)
    ledger = Ledger(folder, plan.state, listener)
    on_start()
    try:
        _begin(plan, ledger, shell, options)
        stop = _limit(plan, ledger)
        if not stop or stop.reason is Reason.TARGET:  # which holds only if the best was measured by today's scorer
            stop = _work(plan, ledger, shell, inbox)
    except InterruptError:
        stop = inbox.stop() or Stop(Reason.STOPPED, "stopped on request")
    except (PawlError, OSError) as error:
        stop = Stop(Reason.ERROR, explain(error))
    finally:
        shell.end_lingering()
    with suppress(OSError):  # on a full disk the caller can still be told
        ledger.stop(stop)
    return stop


def _begin(plan: Plan, ledger: Ledger, shell: Shell, options: Options) -> None:
    state = ledger.state
    plan.folder.hide_from_git()
    state.stop_reason = state.stop_message = None
    recovery.salvage(plan.folder, plan.config.recipe(plan.folder), shell, ledger.warn)
    recovery.settle(plan.repository, ledger, plan.tip)
    if options.fresh:
        state.deadline = plan.config.schedule.end(now())
        state.run_iterations_completed = state.consecutive_noops = state.attempts_without_gain = 0
        state.spent.charged = Charge()
    ledger.step(Step.IDLE)
    for warning in plan.warnings:
        ledger.warn(warning)
    if notice := plan.boundaries.notice:
        ledger.note(notice)


def _work(plan: Plan, ledger: Ledger, shell: Shell, inbox: Inbox) -> Stop:
    pool = Pool(plan.folder.root)
    with ExitStack() as held:
        slots = [held.enter_context(pool.take("agent")) for _ in range(plan.config.iteration.parallel)]
        bench = held.enter_context(open_bench(plan.folder, plan.repository, plan.config, shell, ledger.warn))
        referee = Referee(plan, ledger, bench)
        baseline.establish(plan, ledger, referee)
        if not plan.repository.tip(plan.folder.branch):
            plan.repository.move(plan.folder.branch, plan.tip, expected=None)
        return _iterate(plan, ledger, Crew(plan, ledger, referee, shell, slots), inbox)


def _iterate(plan: Plan, ledger: Ledger, crew: Crew, inbox: Inbox) -> Stop:
    streak: list[Trouble] = []
    faults = 0
    while not (stop := _reason_to_stop(plan, ledger, inbox)):
        verdicts, notes = crew.go(), ""
        fault = next((verdict.fault for verdict in verdicts if verdict.fault), None)
        faults = faults + 1 if all(verdict.fault for verdict in verdicts) else int(bool(fault))
        for verdict in verdicts:
            if not verdict.fault:
                streak, notes = [*streak[-2:], verdict.trouble] if verdict.trouble else [], verdict.notes
        if stop := next((verdict.stop for verdict in verdicts if verdict.stop), None) or struck_out(streak, notes):
            break
        if _limit(plan, ledger):
            continue
        if fault:
            _wait_out(fault, faults, ledger, inbox)
        elif streak[-1:] in ([Trouble.AGENT], [Trouble.SETUP]):
            inbox.sleep(_BACK_OFF * len(streak))
    return stop


def _wait_out(fault: Fault, in_a_row: int, ledger: Ledger, inbox: Inbox) -> None:
    until = fault.reset(now()) or now() + back_off(in_a_row)
    ledger.wait(fault.failure, until)
    inbox.sleep((min(until, ledger.state.deadline) - now()).total_seconds())


def _limit(plan: Plan, ledger: Ledger) -> Stop | None:
    return limit_reached(ledger.state, plan.config, now())


def _reason_to_stop(plan: Plan, ledger: Ledger, inbox: Inbox) -> Stop | None:
    """A pause during the last iteration leaves nothing to resume, so there the limit wins."""
    asked = inbox.stop()
    return asked if asked and asked.reason is not Reason.PAUSED else _limit(plan, ledger) or asked
