"""How an iteration ends."""

from dataclasses import dataclass, field

from runs.agents.failures import Fault
from runs.experiment.records.state import Evidence, Outcome
from runs.experiment.records.stops import RepeatedFailure, Stop
from runs.scoring.noise import Noise


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome  # `merged` means that it has won; `commit` that it has landed
    notes: str
    score: float | None = None
    commit: str | None = None
    failure_kind: RepeatedFailure | None = None
    stop: Stop | None = None
    fault: Fault | None = None
    samples: list[float] = field(default_factory=list)
    evidence: Evidence | None = None
    noise: Noise | None = None  # what holds once it is the best
    is_blameless: bool = False  # it failed since the code that it was compared with did
    commits: list[str] = field(default_factory=list)  # all that landed. The last is `commit`
    was_paid: bool = False  # its agent's run counts toward the caps
    awaits_landing: bool = False  # it won, but the branch couldn't be moved to it

    @property
    def wins(self) -> bool:
        return self.outcome is Outcome.MERGED


STOPPED = Verdict(Outcome.KILLED, "stopped before it was judged")
