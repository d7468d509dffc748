"""Which tier an experiment works on. Decisions only: no clock, file or process."""

from runs.experiment.records.state import State
from runs.experiment.settings.config import Config

_PLATEAU = 5  # attempts without a gain, unless `patience` gives the number


def tier_in_force(state: State, config: Config) -> str:
    """The tier that the run has come to, or else the cheapest. Empty for a run with an agent of its own."""
    ladder = config.agent.ladder
    return state.tier if state.tier in ladder else next(iter(ladder), "")


def next_tier(state: State, config: Config) -> str | None:
    """The tier above the run's, if there is one."""
    ladder = config.agent.ladder
    above = ladder[ladder.index(tier_in_force(state, config)) + 1 :] if ladder else []
    return next(iter(above), None)


def plateau(state: State, config: Config) -> str | None:
    """Why the run's tier seems to have no more to give, if it does."""
    limits = config.iteration
    if 0 < limits.max_consecutive_noops <= state.consecutive_noops:
        return f"no change {state.consecutive_noops} times in a row"
    if (limits.patience or _PLATEAU) <= state.attempts_without_gain:
        return f"no gain in {state.attempts_without_gain} attempts in a row"
    return None
