"""measurement.json: the branch without Pawl's changes, measured afresh against the branch with them."""

import hashlib

from runs.experiment.records.folder import Folder
from runs.experiment.records.formatting import gain_words, percent_words
from runs.experiment.results.paired import amount_words, rounded
from runs.files.documents import Document, Moment
from runs.scoring.estimates import Interval
from runs.scoring.scores import Direction, with_unit


class Measurement(Document):
    """The baseline is the branch without Pawl's changes, and the best is the branch."""

    measured_at: Moment
    base_commit: str
    best_commit: str
    scorer: str
    config_hash: str = ""  # of config.toml, which tells that the scorer is the same without loading that
    problem: str | None = None  # why there are no figures
    unit: str = ""
    direction: Direction | None = None
    baseline_score: float | None = None
    best_score: float | None = None
    baseline_samples: list[float] = []
    best_samples: list[float] = []
    gain: Interval | None = None
    share: Interval | None = None

    @property
    def holds(self) -> bool:
        return self.gain is not None and self.gain.low > 0

    @property
    def repeats(self) -> bool:
        """Whether each side gave the same score every time."""
        return len(set(self.baseline_samples)) == len(set(self.best_samples)) == 1

    @property
    def verdict(self) -> str:
        if self.problem:
            return f"The gain can't be checked: {self.problem}"
        if self.holds:
            return "The gain holds."
        is_unclear = self.gain is not None and self.gain.value > 0
        return "The gain is gone: the best " + ("can't be told from the baseline." if is_unclear else "is no better.")

    @property
    def headline(self) -> str:
        if self.share:
            return gain_words(self.share.value)
        return amount_words(self.gain, self.unit) if self.gain else ""

    @property
    def range_words(self) -> str:
        if self.share:
            return f"{percent_words(self.share.low)} to {percent_words(self.share.high)}"
        return with_unit(f"{self.gain.low:.4g} to {self.gain.high:.4g}", self.unit) if self.gain else ""

    @property
    def gain_words(self) -> str:
        if not self.gain:
            return ""
        doubt = "the same in every pair" if self.repeats else f"95% interval {self.range_words}"
        if not self.share:
            return f"{self.headline} ({doubt})"
        amount = with_unit(rounded(self.gain.value, 10 if self.repeats else 4), self.unit)
        return f"{percent_words(self.share.value)} ({doubt}), or {amount}"


def config_hash(folder: Folder) -> str:
    return hashlib.sha256(folder.config.read_bytes()).hexdigest()
