"""state.json, and the lines of iterations.jsonl. autorize reads both as well."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import Field, model_validator

from runs.agents.failures import Failure
from runs.agents.usage import Charge, Spend
from runs.attempt.events import Step
from runs.files.documents import Document, Moment
from runs.scoring.estimates import Interval
from runs.scoring.scores import Direction


class Outcome(StrEnum):
    MERGED = "merged"
    DISCARDED = "discarded"
    DENIED = "denied"
    NOOP = "noop"
    INVALID = "invalid"
    KILLED = "killed"


class Evidence(Document):
    """What a decision rested on, besides the candidate's own samples."""

    finding: str | None = None
    gain: Interval | None = None  # over the incumbent, in the score's unit
    incumbent_samples: list[float] = []
    noise: float | None = None
    holdout: Literal["passed", "failed"] | None = None
    flaky: bool = Field(default=False, exclude_if=lambda flaky: not flaky)  # its gate passed only on a rerun


class _Numbered(Document):
    """A base of its own, so that a line of the journal starts with its number and not with its cost."""

    iter: int
    started_at: Moment
    ended_at: Moment
    outcome: Outcome


class Record(Spend, _Numbered):
    score: float | None = None
    best_so_far: float | None = None
    unit: str = Field(default="", exclude_if=lambda unit: not unit)
    agent_exit: int | None = None
    agent_killed_by_budget: bool = False
    diff_lines: int = 0
    notes: str = ""
    summary: str = ""
    commit: str | None = None
    samples: list[float] = []
    evidence: Evidence | None = Field(default=None, exclude_if=lambda evidence: evidence is None)
    round: int | None = Field(default=None, exclude_if=lambda number: number is None)
    failure: Failure | None = Field(default=None, exclude_if=lambda failure: failure is None)

    @property
    def counts(self) -> bool:
        """Whether it counts toward the stop rules."""
        return self.outcome is not Outcome.KILLED and self.failure is None


class State(Document):
    experiment: str
    branch: str
    base_commit: str
    iter_in_progress: int | None = None
    current_step: Step = Step.IDLE
    best_score: float | None = None
    best_iter: int | None = None
    started_at: Moment
    deadline: Moment
    iterations_completed: int = 0
    run_iterations_completed: int = 0
    consecutive_noops: int = 0
    baseline_score: float | None = None
    best_commit: str | None = None
    direction: Direction | None = None  # of the scorer that measured those
    unit: str = ""  # likewise
    stop_reason: str | None = None
    stop_message: str | None = None
    spent: Spend = Spend()  # by every iteration, but `charged` by this run's alone
    dearest: Charge = Charge()  # the most that one iteration has cost
    waiting_until: Moment | None = None
    waiting_for: Failure | None = None
    noise: float | None = None  # the standard deviation of one run of the scorer, where it has been learnt
    attempts_without_gain: int = 0
    best_round: int | None = None
    holdout_queries: int = 0

    @model_validator(mode="before")
    @classmethod
    def _from_older_autorize(cls, data: Any) -> Any:
        if isinstance(data, dict) and "run_iterations_completed" not in data:
            return {**data, "run_iterations_completed": data.get("iterations_completed", 0)}
        return data

    def apply(self, record: Record) -> None:
        """The only way an iteration changes the state, so replaying a record after a crash gives the same result."""
        self.iter_in_progress = None
        self.iterations_completed += 1
        self.spent = self.spent.plus(record)
        self.dearest |= record.charged
        if record.counts:
            self.run_iterations_completed += 1
            self.consecutive_noops = self.consecutive_noops + 1 if record.outcome is Outcome.NOOP else 0
            # The other lanes of a round that gained began before the gain, so they don't try anyone's patience.
            if record.round is None or record.round != self.best_round:
                self.attempts_without_gain += 1
        if record.outcome is Outcome.MERGED:
            self.attempts_without_gain = 0
            self.best_round = record.round
            self.best_score = record.score
            self.best_iter = record.iter
            self.best_commit = record.commit
