"""What a run does next: an agent's turn, a retest or a combination, until a stop rule holds."""

from collections.abc import Callable

from runs.attempt.back_off import next_try
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records import errands, inquiry_costs, updates
from runs.experiment.records.errands import ErrandKind
from runs.experiment.records.requests import StopListener
from runs.experiment.records.state import Outcome
from runs.experiment.records.stops import FINISHES, Reason, RepeatedFailure, Stop
from runs.experiment.records.writer import RunWriter
from runs.experiment.running import drawing
from runs.experiment.running.combination import Combiner
from runs.experiment.running.iteration_runner import IterationRunner
from runs.experiment.running.streak import Streak
from runs.experiment.settings.limits import limit_reached
from runs.experiment.settings.preflight import RunContext
from runs.files.documents import now

_BACK_OFF = 1.0
RETESTED = Stop(Reason.STOPPED, "the retest is done")
UPDATED = Stop(Reason.STOPPED, "the update is done")
# After these, nothing more is measured. What is held stays so, for when the run goes on.
_LEAVE_HELD = (
    Reason.PAUSED,
    Reason.INTERRUPTED,
    Reason.ERROR,
    Reason.SCORER_FAILED,
    Reason.SETUP_FAILING,
    Reason.MAX_QUERIES,
)


def has_work_despite(limit: Stop, context: RunContext) -> bool:
    """Whether a run that starts at a limit has anything to measure."""
    if limit.reason is Reason.TARGET:  # which holds only if the best was measured by today's scorer
        return True
    waiting = context.state.held or errands.asked(context.folder, ErrandKind.RETEST) or updates.asked(context.folder)
    return bool(waiting) and limit.reason not in _LEAVE_HELD


def retest(context: RunContext, writer: RunWriter, runner: IterationRunner, stop_listener: StopListener) -> Stop:
    """Do the retests that people have asked for, and no more."""
    return _measure_while(runner, lambda combiner: combiner.retest(), stop_listener) or RETESTED


def iterate(context: RunContext, writer: RunWriter, runner: IterationRunner, stop_listener: StopListener) -> Stop:
    """Run until a stop rule holds, and then prove what is still held. A gain there renews the run's patience."""
    while True:
        stop = _until_stop(context, writer, runner, stop_listener)
        if stop.reason in _LEAVE_HELD or stop_listener.is_urgent():
            return stop
        if cut_short := _measure_while(runner, _retest_or_last_combination, stop_listener):
            return cut_short
        if stop.reason not in FINISHES:
            return stop
        if limit := _limit(context, writer):
            return limit


def _retest_or_last_combination(combiner: Combiner) -> Verdict | None:
    return combiner.retest() or combiner.combine(is_last=True)


def _measure_while(
    runner: IterationRunner, measure: Callable[[Combiner], Verdict | None], stop_listener: StopListener
) -> Stop | None:
    """Repeat `measure` while it finds something to do. Returns a stop only if that was cut short."""
    while True:
        runner.catch_up()
        verdict = measure(runner.combiner)
        if verdict is None:
            return None
        if verdict.stop or _came_to_no_end(verdict):
            return verdict.stop or stop_listener.stop() or Stop(Reason.ERROR, verdict.notes)


def _came_to_no_end(verdict: Verdict) -> bool:
    return verdict.outcome is Outcome.KILLED and not verdict.awaits_landing


def _until_stop(context: RunContext, writer: RunWriter, runner: IterationRunner, stop_listener: StopListener) -> Stop:
    streak = Streak()
    may_measure = True  # False after a measurement that came to no end, until an agent has had its turn
    while not (stop := _reason_to_stop(context, writer, runner, stop_listener)):
        if may_measure and (measured := runner.combiner.retest() or runner.combiner.combine()):
            if measured.stop:
                return measured.stop
            may_measure = not _came_to_no_end(measured)
            continue
        may_measure = True
        verdicts = _run_agents(context, writer, runner, stop_listener)
        streak.add(verdicts, now())
        asked_for = next((verdict.stop for verdict in verdicts if verdict.stop), None)
        if stop := asked_for or streak.stop:
            break
        rests_its_route = streak.fault and context.config.agent.ladder  # and another of the tier may be up
        if not (rests_its_route or _limit(context, writer)):
            _back_off(streak, writer, stop_listener)
    return stop


def _run_agents(
    context: RunContext, writer: RunWriter, runner: IterationRunner, stop_listener: StopListener
) -> list[Verdict]:
    """Run the next iteration or round. There are no verdicts if the wait for a route was cut short."""
    if not context.config.agent.ladder:
        return runner.run_next()
    drawn = drawing.draw(context, writer, stop_listener)
    if drawn is None:
        return []
    verdicts = runner.run_next(drawn)
    drawing.give_back(context, writer, drawn, verdicts)
    return verdicts


def _back_off(streak: Streak, writer: RunWriter, stop_listener: StopListener) -> None:
    """Wait before the next iteration, if the last one failed."""
    if fault := streak.fault:
        until = next_try(fault.failure, fault.reset(now()), streak.provider_failures, now())
        assert until  # or else the run has stopped
        writer.wait(fault.failure, until)
        stop_listener.sleep((min(until, writer.state.deadline) - now()).total_seconds())
    elif streak.failures and streak.failures[-1] in (RepeatedFailure.AGENT, RepeatedFailure.SETUP):
        stop_listener.sleep(_BACK_OFF * len(streak.failures))


def _limit(context: RunContext, writer: RunWriter) -> Stop | None:
    inquiry_costs.add_to(writer.state, context.folder)
    return limit_reached(writer.state, context.config, now())


def _reason_to_stop(
    context: RunContext, writer: RunWriter, runner: IterationRunner, stop_listener: StopListener
) -> Stop | None:
    """Catch up with the branch, and see. A pause in the last iteration leaves nothing to resume: the limit wins."""
    if not stop_listener.is_urgent():
        runner.catch_up()
    asked = stop_listener.stop()
    if asked and asked.reason is not Reason.PAUSED:
        return asked
    return _limit(context, writer) or asked
