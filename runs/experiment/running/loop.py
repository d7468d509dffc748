"""The run: recover, measure the baseline, then iterate until a stop rule holds."""

from collections.abc import Callable
from contextlib import ExitStack, suppress

from runs.agents.usage import Charge
from runs.attempt.events import Listener, Step
from runs.attempt.waiting import waiting_in
from runs.errors import InterruptError, PawlError, explain
from runs.experiment.judging import canary
from runs.experiment.judging.judge import Judge
from runs.experiment.judging.samplers import open_samplers
from runs.experiment.records import inquiry_costs, updates
from runs.experiment.records.folder import Folder
from runs.experiment.records.requests import StopListener
from runs.experiment.records.state import State
from runs.experiment.records.stops import FAILURES, Reason, Stop
from runs.experiment.records.writer import RunWriter
from runs.experiment.running import recovery, turns
from runs.experiment.running.catching_up import catch_up
from runs.experiment.running.iteration_runner import IterationRunner
from runs.experiment.settings import inherited
from runs.experiment.settings.limits import follow_schedule, limit_reached, start_schedule
from runs.experiment.settings.preflight import Options, RunContext, at_tip, preflight
from runs.files import documents
from runs.files.documents import now
from runs.git.slots import Pool
from runs.outages import is_disk_full
from runs.process import descendants
from runs.process.shell import Shell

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
    is_an_errand = options.only_updates or options.only_retests
    context.state.stop_set_aside = (
        (earlier_stop.reason, earlier_stop.message) if earlier_stop and is_an_errand else None
    )
    on_start()
    with waiting_in(folder.path, stop_listener.is_urgent, writer.tell_of_wait):
        stop = _until_stopped(context, writer, shell, stop_listener, options)
        with suppress(OSError):  # on a disk that stays full, the caller can still be told
            if earlier_stop and stop is turns.RETESTED:
                has_kept_any = writer.state.best_commit not in (None, context.tip)
                writer.stop(earlier_stop, is_news=has_kept_any)
            elif earlier_stop and options.only_updates and stop.reason not in FAILURES:
                writer.stop(earlier_stop, is_news=False)
            else:
                writer.stop(stop)
    return stop


def _until_stopped(
    context: RunContext, writer: RunWriter, shell: Shell, stop_listener: StopListener, options: Options
) -> Stop:
    try:
        _begin(context, writer, shell, options)
        context = at_tip(context)  # which recovery may have moved
        stop = limit_reached(writer.state, context.config, now())
        if options.only_updates:
            stop = _update(context, writer, shell)
        elif options.only_retests:
            stop = _work(context, writer, shell, stop_listener, turns.retest)
        elif not stop or turns.has_work_despite(stop, context):
            stop = _work(context, writer, shell, stop_listener, turns.iterate)
    except InterruptError:
        stop = stop_listener.stop() or Stop(Reason.STOPPED, "stopped on request")
    except (PawlError, OSError) as error:
        asked_for = stop_listener.stop() if is_disk_full(error) and stop_listener.is_urgent() else None
        stop = asked_for or Stop(Reason.ERROR, _explain(error, context.folder))
    finally:
        shell.end_lingering()
    return stop


def _explain(error: PawlError | OSError, folder: Folder) -> str:
    if folder.root.exists():
        return explain(error)
    return f"{folder.root}: the repository has been moved or deleted. Run `pawl resume {folder.name}` where it is now."


def _stop_in(state: State) -> Stop | None:
    """Why the run last stopped. None if it crashed in its own work, and for a reason that a later version gave."""
    reason, message = state.stop_set_aside or (state.stop_reason, state.stop_message)
    if reason not in tuple(Reason):
        return None
    return Stop(Reason(str(reason)), message or "")


def _begin(context: RunContext, writer: RunWriter, shell: Shell, options: Options) -> None:
    state = writer.state
    context.folder.hide_from_git()
    state.stop_reason = state.stop_message = None
    recovery.salvage(context.folder, context.config.workspace_config(context.folder), shell, writer.warn)
    recovery.settle(context.repository, writer, context.tip)
    inquiry_costs.add_to(state, context.folder)
    follow_schedule(state, context.config.schedule, now())
    if options.fresh:
        start_schedule(state, context.config.schedule, now())
        state.run_iterations_completed = state.consecutive_noops = state.attempts_without_gain = 0
        state.spent.charged = Charge()
        state.tier = ""
    writer.step(Step.IDLE)
    if options.only_updates:  # the rest is about agents
        return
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
        context = catch_up(context, writer, judge, only_if_moved=False)
        if not context.repository.tip(context.folder.branch):
            context.repository.move(context.folder.branch, context.tip, expected=None)
        return job(context, writer, IterationRunner(context, writer, judge, shell, slots), stop_listener)


def _update(context: RunContext, writer: RunWriter, shell: Shell) -> Stop:
    """Do the updates that people have asked for, and no more."""
    with open_samplers(context.folder, context.repository, context.config, shell, writer.warn) as samplers:
        judge = Judge(context, writer, samplers)
        while updates.asked(context.folder):
            is_measured = writer.state.best_commit in (None, context.tip)  # unless an update died after its merge
            context = catch_up(context, writer, judge, only_if_moved=is_measured)
    return turns.UPDATED


def _run_canary(context: RunContext, writer: RunWriter, shell: Shell) -> None:
    """Run it at each start, since what the checks find depends on this process's environment."""
    file = context.folder.canary
    if context.config.canary:
        documents.save(file, canary.try_checks(context, shell, file.with_suffix(""), writer.note, writer.warn))
    else:
        file.unlink(missing_ok=True)
