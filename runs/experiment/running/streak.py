"""The failures of a run's latest iterations. Decisions only: no clock, file or process."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from runs.agents.failures import Fault
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records.stops import STRIKES, RepeatedFailure


@dataclass
class Streak:
    """A provider's failures are counted apart: they neither lengthen nor end a streak of the run's own."""

    failures: list[RepeatedFailure] = field(default_factory=list)  # back to an iteration that had none
    last_notes: str = ""
    fault: Fault | None = None  # the provider's, in the latest round
    provider_failures: int = 0  # rounds in a row

    def add(self, verdicts: Sequence[Verdict]) -> None:
        """Take in the verdicts of one round, or of one iteration."""
        faults = [verdict.fault for verdict in verdicts if verdict.fault]
        self.fault = faults[0] if faults else None
        if len(faults) < len(verdicts):  # the provider has served a lane
            self.provider_failures = 0
        if faults:
            self.provider_failures += 1
        for verdict in verdicts:
            if not verdict.fault:
                self.failures = [*self.failures, verdict.failure_kind][-STRIKES:] if verdict.failure_kind else []
                self.last_notes = verdict.notes
