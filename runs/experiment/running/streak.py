"""The failures of a run's latest iterations. Decisions only: no clock, file or process."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime

from runs.agents.failures import Fault
from runs.attempt.back_off import ProviderFailures, remedy
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records.stops import STRIKES, Reason, RepeatedFailure, Stop, stop_after_failures


@dataclass
class Streak:
    """A provider's failures are counted apart: they neither lengthen nor end a streak of the run's own."""

    failures: list[RepeatedFailure] = field(default_factory=list)  # back to an iteration that had none
    last_notes: str = ""
    fault: Fault | None = None  # the provider's, in the latest round
    provider_failures: ProviderFailures = field(default_factory=ProviderFailures)  # one for each round

    def add(self, verdicts: Sequence[Verdict], now: datetime) -> None:
        """Take in the verdicts of one round, or of one iteration."""
        faults = [verdict.fault for verdict in verdicts if verdict.fault]
        self.fault = faults[0] if faults else None
        if any(verdict.wins or not verdict.fault for verdict in verdicts):  # the provider has been of use
            self.provider_failures = ProviderFailures()
        if faults:
            was_paid = any(verdict.was_paid for verdict in verdicts if verdict.fault)
            self.provider_failures = self.provider_failures.plus_one(was_paid=was_paid, began_at=now, now=now)
        for verdict in verdicts:
            if not verdict.fault:
                self.failures = [*self.failures, verdict.failure_kind][-STRIKES:] if verdict.failure_kind else []
                self.last_notes = verdict.notes

    @property
    def stop(self) -> Stop | None:
        """The stop that the failures so far call for."""
        if self.fault and (too_many := self.provider_failures.too_many):
            message = f"gave up after {too_many}: {self.fault}\n{remedy(self.fault.failure)}, then resume."
            return Stop(Reason.PROVIDER_FAILING, message)
        return stop_after_failures(self.failures, self.last_notes)
