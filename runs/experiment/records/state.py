"""state.json, and the lines of iterations.jsonl. autorize reads both as well."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import Field, model_validator

from runs.agents.failures import Failure
from runs.agents.usage import Charge, Spend
from runs.attempt.events import Step
from runs.files.documents import Document, Moment
from runs.scoring.estimates import Interval
from runs.scoring.guarding import GuardReading
from runs.scoring.noise import is_near_zero
from runs.scoring.scores import Direction


class Outcome(StrEnum):
    MERGED = "merged"
    DISCARDED = "discarded"
    DENIED = "denied"
    NOOP = "noop"
    INVALID = "invalid"
    KILLED = "killed"


def _unless_set(default: Any = None) -> Any:
    """A field that is left out of the file while it has its default."""
    return Field(default=default, exclude_if=lambda value: value == default)


class ChecksRun(Document):
    """The checks that judged a candidate, as they were then."""

    scorer: str
    scorer_hash: str
    direction: Direction
    accept: str
    scored_by: str = ""  # how a score is had from the command, unless it is all that the command prints
    gate: str = ""  # empty if there was none
    sandboxed: bool = False


class Evidence(Document):
    """What a decision rested on, besides the candidate's own samples."""

    finding: str | None = None
    gain: Interval | None = None  # over the incumbent, in the score's unit
    incumbent_samples: list[float] = []
    noise: float | None = None
    holdout: Literal["passed", "failed"] | None = None
    flaky: bool = _unless_set(False)  # its gate passed only on a rerun
    incumbent_score: float | None = _unless_set()  # as it was measured beside the candidate
    checks: ChecksRun | None = _unless_set()  # None in the records of earlier releases
    guards: list[GuardReading] = _unless_set([])
    implausible: bool = _unless_set(False)  # so large a gain that a person should look at the change

    def is_by(self, scorer_hash: str) -> bool:
        return self.checks is not None and self.checks.scorer_hash == scorer_hash

    @property
    def share(self) -> float | None:
        """The gain as a fraction of the incumbent's score, where there is one to divide by."""
        if not (self.gain and self.incumbent_score) or is_near_zero(self.incumbent_samples):
            return None
        return self.gain.value / abs(self.incumbent_score)


class _Numbered(Document):
    """A base of its own, so that a line of the journal starts with its number and not with its cost."""

    iter: int
    started_at: Moment
    ended_at: Moment
    outcome: Outcome


class Record(Spend, _Numbered):
    score: float | None = None
    best_so_far: float | None = None
    unit: str = _unless_set("")
    agent_exit: int | None = None
    agent_killed_by_budget: bool = False
    diff_lines: int = 0
    notes: str = ""
    summary: str = ""
    commit: str | None = None
    samples: list[float] = []
    evidence: Evidence | None = _unless_set()
    round: int | None = _unless_set()
    failure: Failure | None = _unless_set()
    base: str | None = _unless_set()  # the commit that its changes.diff applies to
    tree: str | None = _unless_set()  # what that makes
    parent_iter: int | None = _unless_set()  # the attempt that it built on. Its change holds that one's too
    includes: list[int] = _unless_set([])  # the attempts that a combination holds
    commits: list[str] = _unless_set([])  # one for each of those, if it was kept. The last is `commit`
    route: str = _unless_set("")
    tier: str = _unless_set("")

    @property
    def counts(self) -> bool:
        """Whether it counts toward the stop rules."""
        return self.outcome is not Outcome.KILLED and self.failure is None and not self.includes

    @property
    def is_promising(self) -> bool:
        """Whether it was held, to be proven with others."""
        return self.outcome is Outcome.DISCARDED and self.evidence is not None and self.evidence.finding == "promising"

    @property
    def why_unusable(self) -> str | None:
        """Why it can't be measured again or built on, as the end of a sentence about it."""
        if self.includes:
            return f"only combines others ({', '.join(map(str, self.includes))})"
        if self.outcome is Outcome.DENIED:
            return "was denied"
        return None if self.diff_lines else "changed nothing"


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
    held: list[int] = []  # the promising attempts that wait to be combined
    target: str = ""  # the branch that the run began from. Empty in the states of earlier releases
    baseline_commit: str = ""  # the branch without Pawl's changes, once others' work has made that differ from the base
    first_baseline_score: float | None = None  # the base's, while `baseline_score` is of that commit
    tier: str = _unless_set("")  # that the run has come to
    inquiries_counted: int = _unless_set(0)  # the lines of inquiries.jsonl that `spent` includes
    total_budget: float | None = _unless_set()  # the schedule's key that `deadline` came from: this one
    deadline_as_written: str = _unless_set("")  # or this
    # The reason and the message, while a retest or an update runs. They hold again after it, and after its crash.
    stop_set_aside: tuple[str, str] | None = _unless_set(None)

    @property
    def baseline_at(self) -> str:
        """The commit that `baseline_score` is of, and that the guards compare with."""
        return self.baseline_commit or self.base_commit

    @property
    def score_of_base(self) -> float | None:
        return self.first_baseline_score if self.baseline_commit else self.baseline_score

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
        if record.is_promising:
            self.held = [*self.held, record.iter]
        if record.outcome is Outcome.MERGED:
            self.attempts_without_gain = 0
            self.best_round = record.round
            self.best_score = record.score
            self.best_iter = record.iter
            self.best_commit = record.commit
