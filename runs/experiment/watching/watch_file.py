"""watches.jsonl: one line for each time that the target was looked at."""

from enum import StrEnum

from runs.experiment.records.folder import Folder
from runs.experiment.results.credit import Fate
from runs.experiment.results.paired import PairedGain
from runs.files import journal
from runs.files.documents import Document, Moment
from runs.scoring.estimates import Interval
from runs.scoring.scores import Direction


class WatchVerdict(StrEnum):
    """What a watch saw of the gain."""

    HOLDS = "holds"
    LOST = "lost"
    NOT_MERGED = "not_merged"
    NO_GAIN = "no_gain"  # the work gained nothing where it was merged
    UNKNOWN = "unknown"  # the target couldn't be fetched or scored


class Arrival(Document):
    """Where the work reached the target."""

    first: str  # the commit that brought the first of its changes
    commit: str  # and the one that brought the last
    baseline: str  # `commit` without them
    attempts: dict[int, Fate]  # those whose changes came, and how whole


class Culprit(Document):
    """The commit that lost the gain. Its subject and author are anybody's words."""

    commit: str
    subject: str
    author: str
    parent_score: float
    loss: Interval  # against its parent, or the nearest commit before it that can be scored
    is_confirmed: bool  # that loss is more than noise
    is_alone: bool  # and large enough to explain the verdict
    untested: list[str] = []  # the commits just before it that can't be scored, and may be to blame instead
    merged_by: str = ""  # the merge that brought it, if it is on a side branch


class Watch(Document):
    watched_at: Moment
    verdict: WatchVerdict = WatchVerdict.UNKNOWN
    problem: str | None = None  # why there is no verdict, or no culprit
    target: str = ""
    commit: str = ""  # of the target
    scorer: str = ""  # its hash
    arrival: Arrival | None = None
    undone: list[int] = []  # the attempts whose changes came, and are no longer there
    is_in_doubt: bool = False  # the runs leant against the verdict, and too little to overturn it
    unit: str = ""
    direction: Direction = "min"
    baseline_score: float | None = None
    score: float | None = None  # of the target
    gain: Interval | None = None  # over the baseline, as it was merged
    left: Interval | None = None  # over the baseline, today
    runs: int = 0  # of the scorer
    culprit: Culprit | None = None

    @property
    def holds(self) -> bool:
        return self.verdict is WatchVerdict.HOLDS

    @property
    def is_lost(self) -> bool:
        return self.verdict is WatchVerdict.LOST

    @property
    def gain_words(self) -> str:
        return self._words(self.baseline_score, self.gain)

    @property
    def left_words(self) -> str:
        return self._words(self.baseline_score, self.left)

    @property
    def step_words(self) -> str:
        """How the culprit compares with its parent, such as `25.0% worse`."""
        if not self.culprit:
            return ""
        loss = self.culprit.loss
        return self._words(self.culprit.parent_score, Interval(-loss.value, -loss.high, -loss.low))

    def _words(self, level: float | None, gain: Interval | None) -> str:
        if level is None or gain is None:
            return ""
        if not (gain.low or gain.high):
            return "no better"
        return PairedGain(level, gain, self.direction).words(self.unit)


def read_watches(folder: Folder) -> list[Watch]:
    """Oldest first."""
    return [watch for watch, _ in journal.read(folder.watches, Watch, skip_corrupt=True)]
