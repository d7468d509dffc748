"""Why a run stops. Decisions only: no clock, file or process."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, StrEnum, auto

from runs.agents.failures import REMEDIES, Fault
from runs.agents.usage import Spend
from runs.experiment.config import Config
from runs.experiment.state import State
from runs.scoring.acceptance import format_score, is_better

STRIKES = 3


class Reason(StrEnum):
    DEADLINE = "deadline"
    MAX_ITERATIONS = "max_iterations"
    MAX_NOOPS = "max_consecutive_noops"
    BUDGET = "budget"
    TARGET = "target"
    PATIENCE = "patience"
    MAX_QUERIES = "max_queries"
    PAUSED = "paused"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    AGENT_FAILING = "agent_failing"
    SETUP_FAILING = "setup_failing"
    SCORER_EDITS = "scorer_edits"
    SCORER_FAILED = "scorer_failed"
    AUTH = "auth"
    OUT_OF_CREDIT = "out_of_credit"
    UNKNOWN_MODEL = "unknown_model"
    UNMETERED = "unmetered"
    ATTEMPT_BUDGET = "attempt_budget"
    ERROR = "error"


FINISHES = (
    Reason.DEADLINE,
    Reason.MAX_ITERATIONS,
    Reason.MAX_NOOPS,
    Reason.BUDGET,
    Reason.TARGET,
    Reason.PATIENCE,
    Reason.MAX_QUERIES,
)
FAILURES = tuple(set(Reason) - {*FINISHES, Reason.PAUSED, Reason.STOPPED, Reason.INTERRUPTED, Reason.ATTEMPT_BUDGET})


@dataclass(frozen=True)
class Stop:
    reason: Reason
    message: str
    signal: int | None = None

    @property
    def exit_code(self) -> int:
        return 128 + self.signal if self.signal else int(self.reason in FAILURES)


class Trouble(Enum):
    """What makes another try pointless once it keeps happening."""

    AGENT = auto()
    SETUP = auto()
    SCORER_EDIT = auto()


def limit_reached(state: State, config: Config, now: datetime) -> Stop | None:
    limits, target = config.iteration, config.objective.target
    if target is not None and not is_better(target, state.best_score, config.objective.direction):
        return Stop(Reason.TARGET, f"reached the target ({format_score(target)})")
    if reached := config.budget.whole.reached(state.spent.charged):
        return Stop(Reason.BUDGET, f"reached the budget ({reached})")
    if 0 < limits.max_iterations <= state.run_iterations_completed:
        return Stop(Reason.MAX_ITERATIONS, f"reached max_iterations ({limits.max_iterations})")
    if 0 < limits.max_consecutive_noops <= state.consecutive_noops:
        return Stop(Reason.MAX_NOOPS, f"no change {state.consecutive_noops} times in a row (max_consecutive_noops)")
    if 0 < limits.patience <= state.attempts_without_gain:
        return Stop(Reason.PATIENCE, f"no gain in {state.attempts_without_gain} attempts in a row (patience)")
    if holdout_spent(state, config):
        queries = f"holdout.max_queries ({config.holdout.max_queries})"
        return Stop(Reason.MAX_QUERIES, f"reached {queries}, so nothing more can be kept until that is raised")
    if now >= state.deadline:
        return Stop(Reason.DEADLINE, "reached the deadline")
    return None


def holdout_spent(state: State, config: Config) -> bool:
    return bool(config.holdout.command) and state.holdout_queries >= config.holdout.max_queries


def width(state: State, config: Config) -> int:
    """How many lanes the next round can have without passing a limit."""
    limits, whole = config.iteration, config.budget.whole
    left, dearest = whole.less(state.spent.charged), state.dearest
    bounds: list[float] = [limits.parallel]
    if limits.max_iterations:
        bounds.append(limits.max_iterations - state.run_iterations_completed)
    for room, cost in ((left.usd, dearest.usd), (left.tokens, dearest.tokens)):
        if room is not None and cost:
            bounds.append(round(room / cost, 6))
        elif room is not None and not config.agent.stops_mid_run(whole):
            bounds.append(1)  # it can't be held to a share, so one attempt shows first what one costs
    return max(int(min(bounds)), 1)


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


def struck_out(streak: Sequence[Trouble], last_notes: str) -> Stop | None:
    """`streak` is the troubles of the latest iterations, back to one that had none."""
    latest = streak[-STRIKES:]
    edits = latest.count(Trouble.SCORER_EDIT)
    if len(latest) < STRIKES or 0 < edits < STRIKES:
        return None
    reason, what, remedy = {
        Trouble.AGENT: (Reason.AGENT_FAILING, "the agent failed", "Check [agent] in config.toml"),
        Trouble.SETUP: (Reason.SETUP_FAILING, "setup failed", "Check [setup] in config.toml"),
        Trouble.SCORER_EDIT: (
            Reason.SCORER_EDITS,
            "the agent edited a file that the scorer or the gate names",
            "If it is meant to, add the file to boundaries.allow_paths",
        ),
    }[latest[-1]]
    return Stop(reason, f"{what} {STRIKES} times in a row. {remedy}, then resume. The last time: {last_notes}")
