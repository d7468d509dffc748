"""What a run has gained, in brief. The receipt, `pawl status`, the pages and the pull request all show this."""

import math
from contextlib import suppress
from typing import Literal

from runs.errors import PawlError, explain
from runs.experiment.records.folder import Folder
from runs.experiment.records.formatting import gain_words
from runs.experiment.records.state import State
from runs.experiment.results.credit import Credit, Fate, find_credit
from runs.experiment.results.credit_text import attempts_words, before_mends_words, credit_notes, implausible_words
from runs.experiment.results.measurement_file import Measurement, config_hash
from runs.experiment.results.paired import PairedGain, amount_words, compounded
from runs.experiment.results.recorded_gain import RecordedGain, recorded_gain
from runs.files import documents
from runs.files.text import printable
from runs.git.repository import Repository
from runs.scoring.estimates import Interval
from runs.scoring.proof import lead
from runs.scoring.scores import Direction


class Headline(documents.Document):
    base_commit: str = ""  # the branch without Pawl's changes
    best_commit: str = ""  # the branch
    baseline_score: float | None = None  # the scores of those two, where they are known
    best_score: float | None = None
    best_iter: int | None = None  # the last record whose change is credited; 0 if there is a score and none is
    unit: str = ""
    direction: Direction | None = None
    basis: Literal["measured", "recorded"] | None = None  # afresh, or by the runs that chose the winners
    share: float | None = None  # of the baseline, unless that is zero
    amount: float | None = None  # in the score's unit
    interval: str = ""  # the 95% interval of a measured gain, in words
    holds: bool = False
    is_exact: bool = True  # no noise was seen in its scores
    kept: int = 0  # the changes that are credited
    on_branch: int = 0  # those, and the ones that can't be separated
    implausible: list[int] = []  # the attempts that a person should look at
    notes: list[str] = []
    has_others_work: bool = False
    is_checked: bool = True  # against the branch
    scorer_hash: str = ""  # of the scorer that its scores are from
    so_far: dict[int, float | None] = {}  # for each record in the recorded gain, the share up to and with it
    undone: list[int] = []  # the records that kept a change which no longer stands whole
    gone: dict[int, str] = {}  # `reverted` or `dropped`, for each attempt or combination that has left the branch
    is_before_a_mend: bool = False  # the recorded gain is of code that Pawl has mended since

    @property
    def words(self) -> str:
        """Such as `12.0% better`. Empty if no gain is known."""
        if self.share is not None:
            return gain_words(self.share) if self.share else "no better"
        if self.amount is not None:
            return amount_words(Interval.around(float(f"{self.amount:.6g}")), self.unit) if self.amount else "no better"
        return ""

    @property
    def comparison_words(self) -> str:
        """The gain within a sentence, with what it is against and any doubt about it."""
        against = "the branch without Pawl's changes" if self.has_others_work else "the baseline"
        words = f"{self.words} than {against}"
        if self.basis == "recorded" and not (self.is_exact and self.scores_tell_the_gain):
            words = f"{self.words} by the runs that chose the winners (not yet measured against {against})"
        if self.basis == "measured" and not self.is_exact:
            words += f" (95% interval {self.interval})"
        if self.implausible:
            return f"{words}, which is implausible"
        return f"{words}, which could be noise" if (self.amount or 0) > 0 and not self.holds else words

    @property
    def tone(self) -> str:
        """The colour of the gain on a page."""
        if self.implausible:
            return "warn"
        if not self.words:
            return ""
        return "good" if self.holds else "bad"

    @property
    def warning(self) -> str:
        return implausible_words(self.implausible) if self.implausible else ""

    @property
    def scores_tell_the_gain(self) -> bool:
        """Whether the two scores differ by the gain. Those that were taken at different times need not."""
        if self.baseline_score is None or self.best_score is None or self.amount is None:
            return False
        return self.basis == "measured" or math.isclose(abs(self.best_score - self.baseline_score), self.amount)


def read_headline(folder: Folder, state: State, repository: Repository | None = None) -> Headline:
    """If the branch or a file can't be read, it has the recorded scores, claims no gain, and says why."""
    try:
        credit = find_credit(folder, state, repository)
        claim = recorded_gain(folder, state, credit)
        return make_headline(state, credit, claim, current_measurement(folder, credit))
    except (PawlError, OSError) as error:
        return _unchecked_headline(state, error)


def _unchecked_headline(state: State, error: PawlError | OSError) -> Headline:
    return Headline(
        **state.model_dump(include={"base_commit", "baseline_score", "best_score", "best_iter", "unit", "direction"}),
        best_commit=state.best_commit or "",
        is_checked=False,
        notes=[printable(f"The gain can't be checked against the branch: {explain(error)}")],
    )


def current_measurement(folder: Folder, credit: Credit) -> Measurement | None:
    """The last measurement, if it is of these commits and by today's scorer."""
    with suppress(PawlError):
        found = documents.load(folder.measurement, Measurement)
        if found and (found.base_commit, found.best_commit) == (credit.without, credit.tip):
            if found.config_hash == config_hash(folder):
                return found
            from runs.experiment.settings.config import load_config  # here, since `pawl status` seldom needs it

            return found if found.scorer == load_config(folder).objective.fingerprint else None
    return None


def make_headline(state: State, credit: Credit, claim: RecordedGain, measurement: Measurement | None) -> Headline:
    best = _score_of(credit.tip, state, credit, claim)
    baseline = _score_of(credit.without, state, credit, claim)
    credited = credit.credited if credit.has_change else []
    if not credited and (baseline is None or not credit.has_others_work):
        baseline = state.score_of_base
    headline = Headline(
        base_commit=credit.without,
        best_commit=credit.tip,
        baseline_score=baseline,
        best_score=best,
        best_iter=credited[-1].record.iter if credited else None if best is None else 0,
        unit=printable(state.unit),
        direction=claim.direction,
        is_exact=not state.noise,
        kept=len(credited),
        on_branch=sum(change.fate.is_credited or change.fate is Fate.INSEPARABLE for change in credit.changes),
        implausible=claim.implausible,
        notes=list(map(printable, credit_notes(credit, state.branch))),
        has_others_work=credit.has_others_work,
        scorer_hash=claim.scorer or "",
        so_far=_gain_so_far(claim),
        undone=credit.undone,
        gone=_gone(credit),
    )
    if measurement and measurement.gain:
        _take_measured(headline, measurement, measurement.gain)
        if claim.scorer not in (None, measurement.scorer):
            headline.notes.append("It was measured by today's scorer, which is not the one that judged the changes.")
    elif measurement:
        headline.notes.append(measurement.verdict.partition("\n")[0])
    if credited and not headline.basis and state.baseline_commit and headline.is_exact:
        _take_difference(headline, claim.direction)
    if credited and not headline.basis:
        _take_recorded(headline, claim)
        if headline.basis and credit.mends:
            headline.is_before_a_mend = True
            headline.notes.append(before_mends_words(credit))
    return headline


def _gone(credit: Credit) -> dict[int, str]:
    gone = [change for change in credit.changes if change.fate.is_gone]
    staying = {change.record.iter for change in credit.changes if not change.fate.is_gone}
    return {number: each.fate.value for each in gone for number in {each.iter, each.record.iter} - staying}


def _gain_so_far(claim: RecordedGain) -> dict[int, float | None]:
    shares = {}
    total = None
    for record, gain in claim.steps:
        total = compounded([total, gain]) if total else gain
        shares[record.iter] = total.share.value if total.share else None
    return shares


def _take_measured(headline: Headline, measurement: Measurement, gain: Interval) -> None:
    headline.basis = "measured"
    headline.baseline_score = measurement.baseline_score
    headline.best_score = measurement.best_score
    headline.unit = measurement.unit
    headline.scorer_hash = measurement.scorer
    headline.direction = measurement.direction or headline.direction
    headline.share = measurement.share.value if measurement.share else None
    headline.amount = gain.value
    headline.interval = measurement.range_words
    headline.holds = measurement.holds
    headline.is_exact = measurement.repeats


def _take_difference(headline: Headline, direction: Direction) -> None:
    """Others' work may have changed what the kept changes are worth. Two exact scores tell that."""
    if headline.baseline_score is None or headline.best_score is None:
        return
    amount = lead(headline.best_score, headline.baseline_score, direction)
    share = PairedGain(headline.baseline_score, Interval.around(amount), direction).share
    headline.basis = "recorded"
    headline.amount = amount
    headline.share = share.value if share else None
    headline.holds = amount > 0


def _take_recorded(headline: Headline, claim: RecordedGain) -> None:
    if total := claim.total:
        headline.basis = "recorded"
        headline.share = total.share.value if total.share else None
        headline.amount = total.gain.value
        headline.holds = total.gain.value > 0
    if claim.left_out:
        headline.notes.append(
            f"Not counted until the branch is measured: {attempts_words(claim.left_out)}. "
            "The journal has no gain for that code as it stands, by the run's latest scorer."
        )


def _score_of(commit: str, state: State, credit: Credit, claim: RecordedGain) -> float | None:
    """The latest score on record for this very code, by the run's latest scorer."""
    scores = {state.base_commit: state.score_of_base, state.baseline_at: state.baseline_score}
    scores |= {record.commit: record.score for record in claim.comparable if record.commit}
    if state.best_commit:
        scores[state.best_commit] = state.best_score
    elif credit.changes and credit.changes[-1].commit:  # autorize records no commits
        scores[credit.changes[-1].commit] = state.best_score
    known = [score for name, score in scores.items() if score is not None and commit in (name, credit.twins.get(name))]
    return known[-1] if known else None
