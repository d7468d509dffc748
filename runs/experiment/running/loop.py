"""The run: recover, measure the baseline, then iterate until a stop rule holds."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from runs.agents.usage import Charge
from runs.attempt.back_off import retry_at
from runs.attempt.events import Listener, Step
from runs.errors import InterruptError, PawlError, explain
from runs.experiment.judging import baseline, canary
from runs.experiment.judging.judge import Judge
from runs.experiment.judging.samplers import open_samplers
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records import errands
from runs.experiment.records.errands import ErrandKind
from runs.experiment.records.folder import Folder
from runs.experiment.records.requests import StopListener
from runs.experiment.records.state import Outcome, State
from runs.experiment.records.stops import FINISHES, Reason, RepeatedFailure, Stop, stop_after_failures
from runs.experiment.records.writer import RunWriter
from runs.experiment.running import recovery
from runs.experiment.running.combination import Combiner
from runs.experiment.running.iteration_runner import IterationRunner
from runs.experiment.running.streak import Streak
from runs.experiment.settings import inherited
from runs.experiment.settings.limits import holdout_spent, limit_reached
from runs.experiment.settings.preflight import Options, RunContext, preflight
from runs.files import documents
from runs.files.documents import now
from runs.git.slots import Pool
from runs.process import descendants
from runs.process.shell import Shell

_BACK_OFF = 1.0
_RETESTED = Stop(Reason.STOPPED, "the retest is done")
# After these, nothing more is measured. What is held stays so, for when the run goes on.
_LEAVE_HELD = (
    Reason.PAUSED,
    Reason.INTERRUPTED,
    Reason.ERROR,
    Reason.SCORER_FAILED,
    Reason.SETUP_FAILING,
    Reason.MAX_QUERIES,
)
_Job = Callable[[RunContext, RunWriter, IterationRunner, StopListener], Stop]


def run(folder: Folder, options: Options, listener: Listener, on_start: Callable[[], None] = lambda: None) -> Stop:
    """Run the experiment, and say why it stopped.

    The caller holds the run's lock. It raises only for what is refused before the run begins.
    """
    stop_listener = StopListener(folder)
    descendants.end(lambda: recovery.leftovers(folder))
    shell = Shell(
        folder.tag, stop_listener.is_urgent
    )  # first, so that a git which outlives this runner bears its tag too
    context = preflight(folder, options)
    inherited.store(folder, context.inheritance)
    writer = RunWriter(folder, context.state, listener)
    earlier_stop = _stop_in(context.state)
    on_start()
    try:
        _begin(context, writer, shell, options)
        stop = _limit(context, writer)
        if options.only_retests:
            stop = _work(context, writer, shell, stop_listener, _retest)
        elif not stop or _has_work_despite(stop, context):
            stop = _work(context, writer, shell, stop_listener, _iterate)
    except InterruptError:
        stop = stop_listener.stop() or Stop(Reason.STOPPED, "stopped on request")
    except (PawlError, OSError) as error:
        stop = Stop(Reason.ERROR, explain(error))
    finally:
        shell.end_lingering()
    with suppress(OSError):  # on a full disk the caller can still be told
        writer.stop(earlier_stop if earlier_stop and stop is _RETESTED else stop)
    return stop


def _stop_in(state: State) -> Stop | None:
    """Why the run last stopped. None after a crash, and for a reason that a later version gave."""
    if state.stop_reason not in tuple(Reason):
        return None
    return Stop(Reason(str(state.stop_reason)), state.stop_message or "")


def _has_work_despite(limit: Stop, context: RunContext) -> bool:
    """Whether a run that starts at a limit has anything to measure."""
    if limit.reason is Reason.TARGET:  # which holds only if the best was measured by today's scorer
        return True
    waiting = context.state.held or errands.asked(context.folder, ErrandKind.RETEST)
    return bool(waiting) and limit.reason not in _LEAVE_HELD


def _begin(context: RunContext, writer: RunWriter, shell: Shell, options: Options) -> None:
    state = writer.state
    context.folder.hide_from_git()
    state.stop_reason = state.stop_message = None
    recovery.salvage(context.folder, context.config.workspace_config(context.folder), shell, writer.warn)
    recovery.settle(context.repository, writer, context.tip)
    if options.fresh:
        state.deadline = context.config.schedule.end(now())
        state.run_iterations_completed = state.consecutive_noops = state.attempts_without_gain = 0
        state.spent.charged = Charge()
    writer.step(Step.IDLE)
    for warning in context.warnings:
        writer.warn(warning)
    if notice := context.boundaries.notice:
        writer.note(notice)


def _work(context: RunContext, writer: RunWriter, shell: Shell, stop_listener: StopListener, job: _Job) -> Stop:
    """Get the checkouts and the baseline ready, and do the job."""
    _run_canary(context, writer, shell)
    pool = Pool(context.folder.root)
    with ExitStack() as held:
        slots = [held.enter_context(pool.take("agent")) for _ in range(context.config.iteration.parallel)]
        samplers = held.enter_context(
            open_samplers(context.folder, context.repository, context.config, shell, writer.warn)
        )
        judge = Judge(context, writer, samplers)
        baseline.establish(context, writer, judge)
        if not context.repository.tip(context.folder.branch):
            context.repository.move(context.folder.branch, context.tip, expected=None)
        return job(context, writer, IterationRunner(context, writer, judge, shell, slots), stop_listener)


def _run_canary(context: RunContext, writer: RunWriter, shell: Shell) -> None:
    """Run it at each start, since what the checks find depends on this process's environment."""
    file = context.folder.canary
    if context.config.canary:
        documents.save(file, canary.try_checks(context, shell, file.with_suffix(""), writer.note, writer.warn))
    else:
        file.unlink(missing_ok=True)


def _retest(context: RunContext, writer: RunWriter, runner: IterationRunner, stop_listener: StopListener) -> Stop:
    """Do the retests that people have asked for, and no more."""
    return _measure_while(runner.combiner.retest, stop_listener) or _RETESTED


def _iterate(context: RunContext, writer: RunWriter, runner: IterationRunner, stop_listener: StopListener) -> Stop:
    """Run until a stop rule holds, and then prove what is still held. A gain there renews the run's patience."""
    combiner = runner.combiner
    while True:
        stop = _until_stop(context, writer, runner, stop_listener)
        if stop.reason in _LEAVE_HELD or stop_listener.is_urgent():
            return stop
        if cut_short := _measure_while(lambda: combiner.retest() or _combine_last(context, combiner), stop_listener):
            return cut_short
        if stop.reason not in FINISHES:
            return stop
        if limit := _limit(context, writer):
            return limit


def _combine_last(context: RunContext, combiner: Combiner) -> Verdict | None:
    return None if holdout_spent(context.state, context.config) else combiner.combine(is_last=True)


def _measure_while(measure: Callable[[], Verdict | None], stop_listener: StopListener) -> Stop | None:
    """Repeat `measure` while it finds something to do. Returns a stop only if that was cut short."""
    while verdict := measure():
        if verdict.stop or verdict.outcome is Outcome.KILLED:
            return verdict.stop or stop_listener.stop() or Stop(Reason.ERROR, verdict.notes)
    return None


def _until_stop(context: RunContext, writer: RunWriter, runner: IterationRunner, stop_listener: StopListener) -> Stop:
    streak = Streak()
    may_measure = True  # False after a measurement that came to no end, until an agent has had its turn
    while not (stop := _reason_to_stop(context, writer, stop_listener)):
        if may_measure and (measured := runner.combiner.retest() or runner.combiner.combine()):
            if measured.stop:
                return measured.stop
            may_measure = measured.outcome is not Outcome.KILLED
            continue
        may_measure = True
        verdicts = runner.run_next()
        streak.add(verdicts)
        asked_for = next((verdict.stop for verdict in verdicts if verdict.stop), None)
        if stop := asked_for or stop_after_failures(streak.failures, streak.last_notes):
            break
        if not _limit(context, writer):
            _back_off(streak, writer, stop_listener)
    return stop


def _back_off(streak: Streak, writer: RunWriter, stop_listener: StopListener) -> None:
    """Wait before the next iteration, if the last one failed."""
    if fault := streak.fault:
        until = retry_at(fault.failure, fault.reset(now()), streak.provider_failures, now())
        assert until  # a failure that no wait mends has stopped the run
        writer.wait(fault.failure, until)
        stop_listener.sleep((min(until, writer.state.deadline) - now()).total_seconds())
    elif streak.failures and streak.failures[-1] in (RepeatedFailure.AGENT, RepeatedFailure.SETUP):
        stop_listener.sleep(_BACK_OFF * len(streak.failures))


def _limit(context: RunContext, writer: RunWriter) -> Stop | None:
    return limit_reached(writer.state, context.config, now())


def _reason_to_stop(context: RunContext, writer: RunWriter, stop_listener: StopListener) -> Stop | None:
    """A pause during the last iteration leaves nothing to resume, so there the limit wins."""
    asked = stop_listener.stop()
    if asked and asked.reason is not Reason.PAUSED:
        return asked
    return _limit(context, writer) or asked
