"""What the card's objective and the mission's guards measured on a commit."""

from runs.attempt.guards import broken_words
from runs.files.documents import Document
from runs.scoring.estimates import Interval
from runs.scoring.guarding import GuardReading
from runs.scoring.interval_text import interval_words
from runs.scoring.proof import Finding
from runs.scoring.scores import format_score, with_unit

_IMPLAUSIBLE = (
    "That is twenty times better or more, which one change seldom is. Check that it doesn't skip the work, keep "
    "results from run to run or fool the scorer."
)
_VERDICTS = {
    Finding.GAIN: "The gain is proven.",
    Finding.NO_GAIN: "There is no gain.",
    Finding.TOO_SMALL: "The gain is less than min_gain.",
    Finding.INCONCLUSIVE: "No gain is proven: the difference could be noise.",
    None: "No gain is claimed: the code that it started from has no score.",
}


class EvidenceOfGain(Document):
    """A commit's score, beside that of the code that it started from."""

    score: Interval  # of no width for an exact scorer
    unit: str = ""  # that the figures are in
    is_exact: bool = False
    samples: list[float] = []
    finding: Finding | None = None  # None, as are the next two, where the start has no score
    start_score: float | None = None
    gain: Interval | None = None
    share: Interval | None = None  # each pair's gain over its own run of the start. None for an exact scorer
    start_samples: list[float] = []  # taken in turn with `samples`. Empty for an exact scorer
    pairs: int = 0
    start_problem: str = ""  # why the start has no score
    implausible: bool = False

    @property
    def is_proven(self) -> bool:
        return self.finding is Finding.GAIN

    @property
    def has_a_telling_share(self) -> bool:
        """Whether the share is about as precise as the gain, which it isn't for a start near zero.

        It is then the better of the two to rank by: a machine that is twice as slow doubles a gain, and not its share.
        """
        if not (self.share and self.gain and self.start_score):
            return False
        return (self.share.high - self.share.low) * abs(self.start_score) <= 2 * (self.gain.high - self.gain.low)

    @property
    def verdict(self) -> str:
        return _VERDICTS[self.finding]

    @property
    def figures(self) -> str:
        """Such as "80 against the start's 100: better by 20 ± 3.1, or 20.0%, from 6 pairs of runs"."""
        if self.gain is None or self.start_score is None:
            runs = "" if self.is_exact else f", from {len(self.samples)} runs"
            return interval_words(self.score, self.unit) + runs
        scores = f"{self._rounded(self.score.value)} against the start's {self._rounded(self.start_score)}"
        if self.is_exact and not self.gain.value:
            return scores
        runs = "" if self.is_exact else f", from {self.pairs} pairs of runs"
        return f"{scores}: {self._difference(self.gain, self.start_score)}{runs}"

    @property
    def words(self) -> str:
        return f"{self.verdict} It scores {self.figures}."

    @property
    def warning(self) -> str:
        """What a person should know of a gain that is too good. Empty for any other."""
        return _IMPLAUSIBLE if self.implausible else ""

    def _rounded(self, score: float) -> str:
        return format_score(score, self.unit) if self.is_exact else with_unit(f"{score:.6g}", self.unit)

    def _difference(self, gain: Interval, start_score: float) -> str:
        if not self.is_proven and gain.low <= 0 <= gain.high:
            return f"a difference of {interval_words(gain, self.unit)}"
        size = Interval.around(abs(gain.value), gain.high - gain.value)
        words = f"{'better' if gain.value > 0 else 'worse'} by {interval_words(size, self.unit)}"
        share = size.value / abs(start_score) if start_score else 0
        if self.share and self.has_a_telling_share:
            share = abs(self.share.value)
        return f"{words}, or {share:.1%}" if 0.001 <= share < 1000 else words


class CardMeasurement(Document):
    """The figures of one commit of a card's."""

    base: str  # the mission's tip, which the commit was on top of
    objective: EvidenceOfGain | None = None
    guards: list[GuardReading] = []
    agent_seconds: float = 0  # what the work took, which the time for measuring it follows

    def refusal(self, *, must_gain: bool) -> str:
        """Why the work may not land, for its worker. Empty if it may."""
        if must_gain and self.objective and not self.objective.is_proven:
            return (
                f"its objective refuses it. {self.objective.words}\n"
                "This card lands only with a gain that the scorer's noise can't explain."
            )
        return broken_words(self.guards)

    @property
    def for_a_prompt(self) -> str:
        lines = [f"- {reading.words[0].upper()}{reading.words[1:]}." for reading in self.guards]
        if self.objective:
            lines.insert(0, f"- {self.objective.words} {self.objective.warning}".rstrip())
        return "\n".join(lines)
