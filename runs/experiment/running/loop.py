"""The run: recover, measure the baseline, then iterate until a stop rule holds."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from runs.agents.failures import Fault
from runs.agents.usage import Charge
from runs.attempt.back_off import back_off
from runs.attempt.events import Step
from runs.errors import InterruptError, PawlError, explain
from runs.experiment.judging import baseline
from runs.experiment.judging.judge import Judge
from runs.experiment.judging.samplers import open_samplers
from runs.experiment.records.folder import Folder
from runs.experiment.records.requests import StopListener
from runs.experiment.records.stops import Reason, RepeatedFailure, Stop, stop_after_failures
from runs.experiment.records.writer import Listener, RunWriter
from runs.experiment.running import recovery
from runs.experiment.running.iteration_runner import IterationRunner
from runs.experiment.settings.limits import limit_reached
from runs.experiment.settings.preflight import Options, RunContext, preflight
from runs.files.documents import now
from runs.git.slots import Pool
from runs.process import descendants
from runs.process.shell import Shell

_BACK_OFF = 1.0


def run(folder: Folder, options: Options, listener: Listener, on_start: Callable[[], None] = lambda: None) -> Stop:
    """The caller holds the run's lock. Raises only for what is refused before the run begins."""
    inbox = StopListener(folder)
    descendants.end(lambda: recovery.leftovers(folder))
    shell = Shell(folder.tag, inbox.is_urgent)  # first, so that a git which outlives this runner bears its tag too
    plan = preflight(folder, options)
    ledger = RunWriter(folder, plan.state, listener)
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


def _begin(plan: RunContext, ledger: RunWriter, shell: Shell, options: Options) -> None:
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


def _work(plan: RunContext, ledger: RunWriter, shell: Shell, inbox: StopListener) -> Stop:
    pool = Pool(plan.folder.root)
    with ExitStack() as held:
        slots = [held.enter_context(pool.take("agent")) for _ in range(plan.config.iteration.parallel)]
        bench = held.enter_context(open_samplers(plan.folder, plan.repository, plan.config, shell, ledger.warn))
        referee = Judge(plan, ledger, bench)
        baseline.establish(plan, ledger, referee)
        if not plan.repository.tip(plan.folder.branch):
            plan.repository.move(plan.folder.branch, plan.tip, expected=None)
        return _iterate(plan, ledger, IterationRunner(plan, ledger, referee, shell, slots), inbox)


def _iterate(plan: RunContext, ledger: RunWriter, crew: IterationRunner, inbox: StopListener) -> Stop:
    streak: list[RepeatedFailure] = []
    faults = 0
    while not (stop := _reason_to_stop(plan, ledger, inbox)):
        verdicts, notes = crew.go(), ""
        fault = next((verdict.fault for verdict in verdicts if verdict.fault), None)
        faults = faults + 1 if all(verdict.fault for verdict in verdicts) else int(bool(fault))
        for verdict in verdicts:
            if not verdict.fault:
                streak, notes = [*streak[-2:], verdict.trouble] if verdict.trouble else [], verdict.notes
        if stop := next((verdict.stop for verdict in verdicts if verdict.stop), None) or stop_after_failures(
            streak, notes
        ):
            break
        if _limit(plan, ledger):
            continue
        if fault:
            _wait_out(fault, faults, ledger, inbox)
        elif streak[-1:] in ([RepeatedFailure.AGENT], [RepeatedFailure.SETUP]):
            inbox.sleep(_BACK_OFF * len(streak))
    return stop


def _wait_out(fault: Fault, in_a_row: int, ledger: RunWriter, inbox: StopListener) -> None:
    until = fault.reset(now()) or now() + back_off(in_a_row)
    ledger.wait(fault.failure, until)
    inbox.sleep((min(until, ledger.state.deadline) - now()).total_seconds())


def _limit(plan: RunContext, ledger: RunWriter) -> Stop | None:
    return limit_reached(ledger.state, plan.config, now())


def _reason_to_stop(plan: RunContext, ledger: RunWriter, inbox: StopListener) -> Stop | None:
    """A pause during the last iteration leaves nothing to resume, so there the limit wins."""
    asked = inbox.stop()
    return asked if asked and asked.reason is not Reason.PAUSED else _limit(plan, ledger) or asked
