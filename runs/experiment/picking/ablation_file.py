"""ablation.json: each change's own share of the gain, and the set that is proposed."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

from runs.experiment.records.folder import Folder
from runs.experiment.results.credit_text import attempts_words
from runs.experiment.results.measurement_file import Measurement
from runs.experiment.settings.config import load_config
from runs.files import documents
from runs.files.text import table
from runs.scoring.ablation import Worth
from runs.scoring.comparison import Comparison
from runs.scoring.estimates import Interval, clip
from runs.scoring.interval_text import interval_words

_SUMMARY_CHARS = 100


class Difference(documents.Document):
    """What some changes gain beside the branch without them."""

    gain: Interval | None = None  # in the score's unit
    share: Interval | None = None  # of the score without them
    part_of_gain: float | None = None  # `gain` over the gain of all the changes, if that holds
    pairs: int = 0

    @classmethod
    def of(cls, found: Comparison, whole: Comparison) -> "Difference":
        part = clip(found.gain.value / whole.gain.value, 1e6) if whole.gain.low > 0 else None
        return cls(gain=found.gain, share=found.share, part_of_gain=part, pairs=len(found.new))

    def words(self, unit: str) -> str:
        """Such as `12.5 ± 3.1 ms, or 40% of the gain`."""
        if self.gain is None:
            return "no share of its own"
        amount = interval_words(self.gain, unit)
        return amount if self.part_of_gain is None else f"{amount}, or {round(100 * self.part_of_gain)}% of the gain"


class OwnShare(Difference):
    iter: int
    summary: str = ""
    worth: Worth
    needs: list[int] = []  # without these, its lines can't be had or the checks fail
    needed_by: list[int] = []  # its share was measured without these

    @property
    def needs_words(self) -> str:
        parts = [
            f"Needs {attempts_words(self.needs)}." if self.needs else "",
            f"Needed by {attempts_words(self.needed_by)}." if self.needed_by else "",
        ]
        return " ".join(filter(None, parts))


class Ablation(documents.Document):
    whole: Measurement  # of the branch against the branch without Pawl's changes
    changes: list[OwnShare]
    proposed: list[int]
    command: str  # that picks those. Empty if there are none
    loss: Difference | None  # what the changes that are not proposed gain together. None if all are

    @property
    def proposal_words(self) -> str:
        if not self.proposed:
            return "No change shows a gain, so none is proposed."
        if self.loss is None:
            doubt = any(change.worth is Worth.UNCLEAR for change in self.changes)
            return "No change can be left out" + (", as far as these runs can tell." if doubt else ".")
        verb = "keeps" if len(self.proposed) == 1 else "keep"
        kept = attempts_words(self.proposed).capitalize()
        return f"{kept} {verb} the gain. Together, the others add {self.loss.words(self.whole.unit)}."

    def remark_on(self, change: OwnShare) -> str:
        """What it needs, and why it is proposed if its share doesn't say."""
        is_needed = bool(set(change.needed_by) & set(self.proposed))
        if change.iter not in self.proposed or change.worth is Worth.REAL or is_needed:
            return change.needs_words
        why = "It stays, since the gain may be lost without it and the others that are left out."
        return f"{why} {change.needs_words}".strip()

    def as_text(self) -> str:
        rows = {"gain": self.whole.gain_words}
        for change in self.changes:
            summary = textwrap.shorten(change.summary, _SUMMARY_CHARS, placeholder="...")
            lines = (f"{change.worth}: {change.words(self.whole.unit)}", summary, self.remark_on(change))
            rows[f"attempt {change.iter}"] = "\n".join(filter(None, lines))
        return table(rows | {"proposed": self.proposal_words, "to pick": self.command})

    def is_of(self, folder: Folder, without: str, tip: str) -> bool:
        """Whether it is of these commits, and by today's scorer."""
        measured = (self.whole.base_commit, self.whole.best_commit, self.whole.scorer)
        return measured == (without, tip, load_config(folder).objective.fingerprint)


def ablation_file(folder: Folder) -> Path:
    return folder.path / "ablation.json"


def pick_command(folder: Folder, numbers: Sequence[int]) -> str:
    return " ".join(["pawl pick", folder.name, *map(str, numbers)]) if numbers else ""
