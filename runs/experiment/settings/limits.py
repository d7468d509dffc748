"""What a run's config lets it do next. Decisions only: no clock, file or process."""

from datetime import datetime, timedelta

from runs.agents.failures import REMEDIES, Fault
from runs.agents.usage import Spend
from runs.attempt.budget_share import Funds
from runs.experiment.records.state import State
from runs.experiment.records.stops import Reason, Stop
from runs.experiment.settings.config import Config
from runs.experiment.settings.schedule import Schedule
from runs.experiment.settings.tiers import next_tier
from runs.scoring.scores import format_score, is_better

# What a person changes in config.toml so that a run goes on past each limit.
WAYS_PAST = {
    Reason.TARGET: "move objective.target",
    Reason.BUDGET: "raise the caps under [budget]",
    Reason.MAX_ITERATIONS: "raise max_iterations",
    Reason.MAX_NOOPS: "raise max_consecutive_noops",
    Reason.PATIENCE: "raise patience",
    Reason.MAX_QUERIES: "raise holdout.max_queries",
    Reason.DEADLINE: "raise total_budget, which counts from the run's start, or give a later deadline",
}


def start_schedule(state: State, schedule: Schedule, now: datetime) -> None:
    """Give a run that begins now its deadline."""
    state.deadline = schedule.end(now)
    _note_schedule(state, schedule)


def follow_schedule(state: State, schedule: Schedule, now: datetime) -> None:
    """Move the deadline of a run that goes on, if its schedule has been edited since the deadline was set."""
    if state.total_budget is not None and schedule.total_budget is not None:
        state.deadline += timedelta(seconds=schedule.total_budget - state.total_budget)
    elif state.total_budget is not None or state.deadline_as_written:
        if state.deadline_as_written != str(schedule.deadline):
            state.deadline = schedule.end(now)
    elif schedule.total_budget is not None:  # an earlier release didn't note its schedule
        state.deadline = max(state.deadline, schedule.end(state.started_at))
    _note_schedule(state, schedule)


def _note_schedule(state: State, schedule: Schedule) -> None:
    state.total_budget = schedule.total_budget
    state.deadline_as_written = "" if schedule.deadline is None else str(schedule.deadline)


def limit_reached(state: State, config: Config, now: datetime) -> Stop | None:
    """The first stop rule that holds, if any does."""
    limits = config.iteration
    target = config.objective.target
    if target is not None and not is_better(target, state.best_score, config.objective.direction):
        return Stop(Reason.TARGET, f"reached the target ({format_score(target, state.unit)})")
    if reached := config.budget.whole.reached(state.spent.charged):
        return Stop(Reason.BUDGET, f"reached the budget ({reached})")
    if 0 < limits.max_iterations <= state.run_iterations_completed:
        return Stop(Reason.MAX_ITERATIONS, f"reached max_iterations ({limits.max_iterations})")
    is_at_the_top = next_tier(state, config) is None  # below it, a plateau moves the run up
    if is_at_the_top and 0 < limits.max_consecutive_noops <= state.consecutive_noops:
        return Stop(Reason.MAX_NOOPS, f"no change {state.consecutive_noops} times in a row (max_consecutive_noops)")
    if is_at_the_top and 0 < limits.patience <= state.attempts_without_gain:
        return Stop(Reason.PATIENCE, f"no gain in {state.attempts_without_gain} attempts in a row (patience)")
    if holdout_spent(state, config):
        queries = f"holdout.max_queries ({config.holdout.max_queries})"
        return Stop(Reason.MAX_QUERIES, f"reached {queries}, so nothing more can be kept until that is raised")
    if now >= state.deadline:
        return Stop(Reason.DEADLINE, "reached the deadline")
    return None


def holdout_spent(state: State, config: Config) -> bool:
    return bool(config.holdout.command) and state.holdout_queries >= config.holdout.max_queries


def funds(state: State, config: Config) -> Funds:
    """The run's budget between two rounds, when no attempt is in flight."""
    return Funds(config.budget.whole, state.spent.charged, state.dearest)


def width(state: State, config: Config) -> int:
    """How many lanes the next round can have without passing a limit."""
    limits = config.iteration
    wanted = limits.parallel
    if limits.max_iterations:
        wanted = min(wanted, limits.max_iterations - state.run_iterations_completed)
    return max(funds(state, config).room_for(wanted, stops_mid_run=config.agent.stops_mid_run(config.budget.whole)), 1)


def cannot_spend_on(config: Config, spend: Spend, fault: Fault | None) -> Stop | None:
    """Why the agent's last run forbids another."""
    if fault and fault.failure in REMEDIES:
        return Stop(Reason(fault.failure), f"{fault}\n{REMEDIES[fault.failure]}, then resume.")
    budget = config.budget
    if (budget.whole & budget.each).are_blind_to(spend):
        return Stop(
            Reason.UNMETERED,
            "the agent didn't report what it spent, so [budget] can't be kept. State agent.prices, or set "
            "budget.attempt_usd or attempt_tokens (which such an attempt is then charged), and resume",
        )
    over = spend.usage.tokens is not None and budget.each.reached(spend.charged)
    if over and not config.agent.stops_mid_run(budget.each):
        cause = f"an attempt passed its cap ({over}), which {config.agent.program.title} shows only when it ends"
        return Stop(Reason.ATTEMPT_BUDGET, f"{cause}. Raise the cap, or shorten iteration.budget")
    return None
