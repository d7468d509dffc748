"""Keeping all of a scorer's scores in one unit, whichever it prints."""

from dataclasses import dataclass

from runs.scoring.readings import NoScoreError, Reading
from runs.scoring.units import convert, is_known


@dataclass
class Scale:
    """Scores are in the wanted unit where the scorer's own converts into it, and else in the first that it printed."""

    wanted: str = ""  # objective.unit
    first: str | None = None  # "" for a plain number, and None until there has been a score

    @property
    def label(self) -> str:
        """What to show beside a score."""
        return self.wanted or self.first or ""

    @property
    def unit(self) -> str:
        """What the scores are in. It differs from the label where that is only a name for them."""
        first = self.first or ""
        is_converted = any(convert(1, first, into) is not None for into in (self.wanted, ""))
        return self.wanted if self.wanted and is_converted else first

    def score(self, reading: Reading) -> float:
        """The reading on this scale. Raises NoScoreError if it can't be compared with the earlier ones."""
        first = reading.unit if self.first is None else self.first
        score = self._convert(reading, first)
        self.first = first
        return score

    def _convert(self, reading: Reading, first: str) -> float:
        in_wanted = convert(reading.value, reading.unit, self.wanted) if self.wanted and reading.unit else None
        in_first = convert(reading.value, reading.unit, first)
        if in_first is None and (first or in_wanted is None):
            raise NoScoreError(unit_change_words(first, reading.unit))
        if in_wanted is not None:
            return in_wanted
        assert in_first is not None
        if is_known(self.wanted) and is_known(first):
            raise NoScoreError(f"it is in {first!r}, which can't be converted into objective.unit, {self.wanted!r}")
        plain = convert(reading.value, reading.unit, "") if self.wanted else None  # 1.2k, labelled "points"
        return in_first if plain is None else plain


def unit_change_words(before: str, now: str) -> str:
    before, now = (repr(unit) if unit else "none" for unit in (before, now))
    return f"its unit changed from {before} to {now}, and one can't be converted into the other"
