"""The attempts that wait to be combined. It follows from the journal alone, so a crash can't lose one."""

from runs.experiment.records.state import Outcome, Record
from runs.scoring.near_misses import NearMisses, SetResult
from runs.scoring.proof import SHORT_OF_PROOF


class HeldAttempts:
    def __init__(self, scorer_hash: str) -> None:
        self.pool = NearMisses()
        self.records: dict[int, Record] = {}
        self._scorer_hash = scorer_hash

    def take(self, record: Record) -> None:
        """Take in the journal's next record. What looked like a gain to another scorer is not held."""
        evidence = record.evidence
        if record.includes and record.outcome is not Outcome.KILLED:
            self.pool.settle(record.includes, _result(record))
            self.records = {number: self.records[number] for number in self.pool.held}
        elif record.is_promising and evidence and evidence.gain and evidence.is_by(self._scorer_hash):
            self.pool.hold(record.iter, evidence.gain)
            self.records[record.iter] = record

    def drop(self, number: int) -> None:
        self.pool.drop(number)
        del self.records[number]


def _result(combination: Record) -> SetResult:
    evidence = combination.evidence
    if combination.outcome is Outcome.MERGED:
        return SetResult.KEPT
    if evidence and evidence.gain and evidence.finding in SHORT_OF_PROOF:
        return SetResult.short_of_proof(evidence.gain)
    return SetResult.REFUSED
