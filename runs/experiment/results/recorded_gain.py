"""The gain that the journal bears out for the changes that stand, under one scorer."""

import math
from dataclasses import dataclass

from runs.experiment.records.folder import Folder
from runs.experiment.records.state import Record, State
from runs.experiment.results.credit import Credit, Fate
from runs.experiment.results.paired import PairedGain, compounded, paired_gain
from runs.files import documents
from runs.scoring.scores import Direction, is_better, is_implausible

_DRIFT = 0.25  # a noisy baseline may differ by this share from one time to another


@dataclass(frozen=True)
class RecordedGain:
    direction: Direction
    scorer: str | None  # the hash of the run's latest
    gains: dict[int, PairedGain]  # of each record that kept something and was compared, by its number
    comparable: list[Record]  # those that the run's latest scorer judged
    steps: list[tuple[Record, PairedGain]]  # those of them whose changes all stand
    left_out: list[int]  # the attempts that are credited, and in no step
    implausible: list[int]  # the attempts on the branch that a person should look at

    @property
    def total(self) -> PairedGain | None:
        return compounded([gain for _, gain in self.steps]) if self.steps else None


def recorded_gain(folder: Folder, state: State, credit: Credit) -> RecordedGain:
    return add_up(credit, state, state.direction or _configured_direction(folder), _scorer_of_run(folder))


def _scorer_of_run(folder: Folder) -> str | None:
    """The hash of the scorer that the state's scores are from. autorize stores none."""
    known = documents.load(folder.baseline_file, _ScorerOfRun)
    return known.scorer if known else None


def add_up(credit: Credit, state: State, direction: Direction, scorer: str | None) -> RecordedGain:
    records = list({change.record.iter: change.record for change in credit.changes}.values())
    gains = {}
    best = state.score_of_base
    for record in records:
        if gain := paired_gain(record.score, record.samples, record.evidence, direction, None if state.noise else best):
            gains[record.iter] = gain
        best = record.score
    older_ones_compare = not records or _starts_from(state.score_of_base, gains.get(records[0].iter))
    comparable = [
        record
        for record in records
        if _is_by(scorer, record, gains.get(record.iter), state, older_ones_compare=older_ones_compare)
    ]
    whole = gains.keys() - credit.undone
    steps = [(record, gains[record.iter]) for record in comparable if record.iter in whole]
    counted = {record.iter for record, _ in steps}
    left_out = [change.iter for change in credit.credited if change.record.iter not in counted]
    implausible = [
        change.iter
        for change in credit.changes
        if not (change.fate.is_gone or change.fate is Fate.ON_TARGET)
        and _is_implausible(change.record, gains.get(change.record.iter))
    ]
    return RecordedGain(direction, scorer, gains, comparable, steps, left_out, implausible)


class _ScorerOfRun(documents.Document):
    """A part of yardstick.json. Its own class comes with the whole judge, which `pawl status` has no time to load."""

    scorer: str


def _is_by(
    scorer: str | None, record: Record, gain: PairedGain | None, state: State, *, older_ones_compare: bool
) -> bool:
    """Whether this scorer judged the record. One that names no scorer must at least fit this one's scores."""
    if record.evidence and record.evidence.checks:
        return scorer in (None, record.evidence.checks.scorer_hash)
    is_turned_round = gain and record.score is not None and is_better(gain.incumbent, record.score, gain.direction)
    return older_ones_compare and record.unit in ("", state.unit) and not is_turned_round


def _starts_from(baseline: float | None, first: PairedGain | None) -> bool:
    """Whether the first kept change beat this baseline. A new scorer measures the baseline again, and gets another."""
    if baseline is None or first is None:
        return True
    is_noisy = first.gain.high > first.gain.low
    return math.isclose(first.incumbent, baseline, rel_tol=_DRIFT if is_noisy else 1e-6, abs_tol=1e-12)


def _is_implausible(record: Record, gain: PairedGain | None) -> bool:
    if record.evidence and (record.evidence.implausible or record.evidence.checks):
        return record.evidence.implausible
    return gain is not None and is_implausible(gain.score, gain.incumbent, gain.direction)


def _configured_direction(folder: Folder) -> Direction:
    """For a state that autorize wrote."""
    from runs.experiment.settings.config import load_config  # here, since it is a third of what `pawl status` loads

    return load_config(folder).objective.direction
