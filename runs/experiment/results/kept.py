"""A receipt's list of kept changes, each with the proof and the checks that are on record for it."""

from dataclasses import dataclass

from runs.experiment.records.formatting import gain_words
from runs.experiment.records.picked import PickedFile
from runs.experiment.records.state import ChecksRun, Evidence, Record
from runs.experiment.results.credit import Credit, Fate
from runs.experiment.results.credit_text import FATE_WORDS
from runs.experiment.results.paired import PairedGain
from runs.experiment.results.recorded_gain import RecordedGain
from runs.files.documents import Document
from runs.scoring.estimates import Interval
from runs.scoring.guarding import GuardReading
from runs.scoring.scores import Direction, format_score

NOT_RECORDED = "not recorded"


class Kept(Document):
    """A kept change, or a combination of them. A change that was proven in a set has no figures of its own."""

    iter: int
    commit: str | None
    score: float | None
    gain: Interval | None  # over the commit before it, from the runs that chose it
    share: float | None
    samples: int
    holdout: str | None
    summary: str
    unit: str = ""
    incumbent_score: float | None = None  # as it was measured beside it
    direction: Direction | None = None
    checks: ChecksRun | None = None  # None in the records of earlier releases, and of autorize
    guards: list[GuardReading] = []
    flaky: bool = False
    implausible: bool = False
    parent_iter: int | None = None
    kept_in: int | None = None  # the combination or the retest that proved it
    includes: list[int] = []  # of a combination
    fate: Fate = Fate.STANDS
    picked_from: str = ""  # the experiment that made it, if its proof is the measurement of a pick

    @property
    def paired(self) -> PairedGain | None:
        if self.gain is None or self.incumbent_score is None or self.direction is None:
            return None
        return PairedGain(self.incumbent_score, self.gain, self.direction)

    @property
    def gain_words(self) -> str:
        if paired := self.paired:
            words = f"{paired.words(self.unit)}, from {paired.scores_words(self.unit)}"
            return f"{words}, which is implausible" if self.implausible else words
        if self.share:
            return gain_words(self.share)
        return "" if self.score is None else f"a score of {format_score(self.score, self.unit)}"

    @property
    def origin_words(self) -> str:
        proven = f"Picked from {self.picked_from}." if self.picked_from else f"Proven by the retest {self.kept_in}."
        parts = [
            f"Built on attempt {self.parent_iter}, whose change it holds." if self.parent_iter else "",
            proven if self.kept_in and self.score is not None else "",
            f"{FATE_WORDS[self.fate]}." if self.fate in FATE_WORDS else "",
        ]
        return " ".join(filter(None, parts))

    @property
    def check_words(self) -> dict[str, str]:
        """The checks that it passed, by their names."""
        words = {"Checks": NOT_RECORDED}
        if checks := self.checks:
            better = "lower" if checks.direction == "min" else "higher"
            runs = "one sample" if self.samples == 1 else f"{self.samples} runs"
            rerun = " (passed only on a rerun)" if self.flaky else ""
            words = {"Scorer": f"{checks.scorer} ({better} is better, {runs})", "Gate": (checks.gate or "none") + rerun}
        if self.holdout:
            words["Holdout"] = self.holdout
        if self.guards:
            words["Guards"] = "; ".join(guard.words.removeprefix("the guard ") for guard in self.guards)
        return words


@dataclass(frozen=True)
class ProvenSet:
    """What one proof put on the branch."""

    proof: Kept
    members: list[Kept]  # empty if it is of one change, which is then `proof`

    @property
    def changes(self) -> list[Kept]:
        return self.members or [self.proof]

    @property
    def caveat(self) -> str:
        """Why the proof is not of what stands, if it isn't."""
        standing = [member for member in self.members if member.fate is Fate.STANDS]
        if len(standing) == len(self.proof.includes):
            return ""
        return f"That is of all its {len(self.proof.includes)} changes, and says nothing of what is left of them."


def list_kept(
    credit: Credit, claim: RecordedGain, records: list[Record], picked: PickedFile | None = None
) -> tuple[list[Kept], list[Kept]]:
    """Every change that was ever kept, and the combinations that hold a credited one."""
    by_number = {record.iter: record for record in records}
    changes = []
    combinations = {}
    for change in credit.changes:
        record = change.record
        own = by_number.get(change.iter, record)
        proof = _proof(record, claim.gains.get(record.iter))
        proof.implausible = change.iter in claim.implausible
        if picked and record.iter == picked.measured_in:
            proof.picked_from = picked.source
        facts: dict[str, object] = {
            "iter": change.iter,
            "commit": change.commit,
            "fate": change.fate,
            "summary": own.summary,
            "parent_iter": own.parent_iter,
            "kept_in": None if change.iter == record.iter else record.iter,
        }
        if change.iter != record.iter and len(record.includes) > 1:
            facts |= dict.fromkeys(("score", "gain", "share", "incumbent_score"))
            if change.fate.is_credited:
                combinations[record.iter] = proof.model_copy(update={"includes": record.includes})
        changes.append(proof.model_copy(update=facts))
    return changes, list(combinations.values())


def sets_of(kept: list[Kept], combinations: list[Kept]) -> list[ProvenSet]:
    """The changes in their order, with those that were proven together under their combination."""
    proofs = {combination.iter: combination for combination in combinations}
    sets: dict[int, ProvenSet] = {}
    for change in kept:
        if change.kept_in in proofs:
            sets.setdefault(change.kept_in, ProvenSet(proofs[change.kept_in], [])).members.append(change)
        else:
            sets[change.iter] = ProvenSet(change, [])
    return list(sets.values())


def _proof(record: Record, paired: PairedGain | None) -> Kept:
    evidence = record.evidence or Evidence()
    return Kept(
        iter=record.iter,
        commit=record.commit,
        score=record.score,
        gain=paired.gain if paired else None,
        share=paired.share.value if paired and paired.share else None,
        incumbent_score=paired.incumbent if paired else None,
        direction=paired.direction if paired else None,
        samples=len(record.samples) or 1,
        holdout=evidence.holdout,
        summary=record.summary,
        unit=record.unit,
        checks=evidence.checks,
        guards=evidence.guards,
        flaky=evidence.flaky,
    )
