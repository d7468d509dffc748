"""Why a run stops. Decisions only: no clock, file or process."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import Enum, StrEnum, auto

from runs.experiment.config import Limits
from runs.experiment.state import State

STRIKES = 3


class Reason(StrEnum):
    DEADLINE = "deadline"
    MAX_ITERATIONS = "max_iterations"
    MAX_NOOPS = "max_consecutive_noops"
    PAUSED = "paused"
    STOPPED = "stopped"
    INTERRUPTED = "interrupted"
    AGENT_FAILING = "agent_failing"
    SETUP_FAILING = "setup_failing"
    SCORER_EDITS = "scorer_edits"
    SCORER_FAILED = "scorer_failed"
    ERROR = "error"


FINISHES = (Reason.DEADLINE, Reason.MAX_ITERATIONS, Reason.MAX_NOOPS)
FAILURES = (Reason.AGENT_FAILING, Reason.SETUP_FAILING, Reason.SCORER_EDITS, Reason.SCORER_FAILED, Reason.ERROR)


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


def limit_reached(state: State, limits: Limits, now: datetime) -> Stop | None:
    if 0 < limits.max_iterations <= state.run_iterations_completed:
        return Stop(Reason.MAX_ITERATIONS, f"reached max_iterations ({limits.max_iterations})")
    if 0 < limits.max_consecutive_noops <= state.consecutive_noops:
        return Stop(Reason.MAX_NOOPS, f"no change {state.consecutive_noops} times in a row (max_consecutive_noops)")
    if now >= state.deadline:
        return Stop(Reason.DEADLINE, "reached the deadline")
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
