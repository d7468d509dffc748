"""Why a run stops. Decisions only: no clock, file or process."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum, auto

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
    PROVIDER_FAILING = "provider_failing"
    SETUP_FAILING = "setup_failing"
    SCORER_EDITS = "scorer_edits"
    SCORER_FAILED = "scorer_failed"
    AUTH = "auth"
    OUT_OF_CREDIT = "out_of_credit"
    UNKNOWN_MODEL = "unknown_model"
    UNMETERED = "unmetered"
    ATTEMPT_BUDGET = "attempt_budget"
    ERROR = "error"
    PICKED = "picked"


FINISHES = (
    Reason.DEADLINE,
    Reason.MAX_ITERATIONS,
    Reason.MAX_NOOPS,
    Reason.BUDGET,
    Reason.TARGET,
    Reason.PATIENCE,
    Reason.MAX_QUERIES,
    Reason.PICKED,
)
FAILURES = tuple(set(Reason) - {*FINISHES, Reason.PAUSED, Reason.STOPPED, Reason.INTERRUPTED, Reason.ATTEMPT_BUDGET})


@dataclass(frozen=True)
class Stop:
    reason: Reason
    message: str
    signal: int | None = None

    @property
    def exit_code(self) -> int:
        if self.signal:
            return 128 + self.signal
        return 1 if self.reason in FAILURES else 0


class RepeatedFailure(StrEnum):
    """What makes another try pointless once it keeps happening."""

    AGENT = auto()
    SETUP = auto()
    SCORER_EDIT = auto()


def stop_after_failures(streak: Sequence[RepeatedFailure], last_notes: str) -> Stop | None:
    """The stop that failures in a row call for. `streak` goes back to an iteration that had none."""
    latest = streak[-STRIKES:]
    edits = latest.count(RepeatedFailure.SCORER_EDIT)
    if len(latest) < STRIKES or 0 < edits < STRIKES:
        return None
    reason, what, remedy = {
        RepeatedFailure.AGENT: (Reason.AGENT_FAILING, "the agent failed", "Check [agent] in config.toml"),
        RepeatedFailure.SETUP: (Reason.SETUP_FAILING, "setup failed", "Check [setup] in config.toml"),
        RepeatedFailure.SCORER_EDIT: (
            Reason.SCORER_EDITS,
            "the agent edited a file that the scorer or the gate names",
            "If it is meant to, add the file to boundaries.allow_paths",
        ),
    }[latest[-1]]
    return Stop(reason, f"{what} {STRIKES} times in a row. {remedy}, then resume. The last time: {last_notes}")
