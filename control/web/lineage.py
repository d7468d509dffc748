"""Laying out an experiment's lineage: a row for each attempt, the newest on top, and the lines that join them."""

from collections.abc import Sequence
from dataclasses import dataclass

from control.models import Attempt, Experiment
from runs.experiment.records.state import Outcome

MOST_RELATED = 80  # the attempts that have a line to or from another
MOST_KEPT = 20  # and those that are drawn only for having been kept
MOST_TRACKS = 7
ROW = 44  # as in experiment.css
_KEPT_X, _ASIDE_X, _FIRST_TRACK_X, _TRACK = 8, 24, 46, 11
_COLUMNS = "experiment number outcome parent_iter includes kept_in summary evidence fan_in".split()  # noqa: SIM905


@dataclass(frozen=True)
class LineageDot:
    attempt: Attempt
    x: int
    y: int


@dataclass(frozen=True)
class LineageLine:
    """From a parent to its child, or from all that a combination holds to it."""

    path: str
    arrow: str
    is_combination: bool
    state: str  # of the attempt that it leads to


@dataclass(frozen=True)
class Lineage:
    dots: list[LineageDot]
    lines: list[LineageLine]
    width: int
    is_partial: bool
    kept_x: int = _KEPT_X

    @property
    def height(self) -> int:
        """With a last row for the baseline."""
        return (len(self.dots) + 1) * ROW

    @property
    def baseline_y(self) -> int:
        return self.height - ROW // 2

    @property
    def best_y(self) -> int:
        return next((dot.y for dot in self.dots if dot.x == _KEPT_X), self.baseline_y)


def lineage_of(experiment: Experiment) -> Lineage | None:
    """Its latest part. None if no attempt has built on another, and none has been combined."""
    attempts = experiment.attempts.only(*_COLUMNS).order_by("-number")
    derived = attempts.derived()[: MOST_RELATED + 1]
    related = sorted({number for each in derived for number in (each.number, *_sources(each))}, reverse=True)
    if not related:
        return None
    others = attempts.filter(outcome=Outcome.MERGED).exclude(number__in=related[:MOST_RELATED])
    kept = list(others[: MOST_KEPT + 1])
    shown = [*attempts.filter(number__in=related[:MOST_RELATED]), *kept[:MOST_KEPT]]
    return lay_out(shown, is_partial=len(related) > MOST_RELATED or len(kept) > MOST_KEPT)


def lay_out(attempts: Sequence[Attempt], *, is_partial: bool = False) -> Lineage:
    """What moved the branch stands on one line, and the rest beside it. Lines that overlap take different tracks."""
    dots = {}
    for row, attempt in enumerate(sorted(attempts, key=lambda each: -each.number)):
        x = _KEPT_X if attempt.outcome == Outcome.MERGED else _ASIDE_X
        dots[attempt.number] = LineageDot(attempt, x, row * ROW + ROW // 2)
    lines = []
    taken_to: list[int] = []  # how far down each track is in use
    for end in dots.values():
        starts = [dots[number] for number in _sources(end.attempt) if number in dots]
        if not starts:
            continue
        track = next((track for track, y in enumerate(taken_to) if y < end.y), len(taken_to))
        if track == MOST_TRACKS:
            is_partial = True
            continue
        taken_to[track : track + 1] = [max(start.y for start in starts)]
        lines.append(_line(starts, end, _FIRST_TRACK_X + track * _TRACK))
    return Lineage(list(dots.values()), lines, _FIRST_TRACK_X + len(taken_to) * _TRACK, is_partial)


def _sources(attempt: Attempt) -> list[int]:
    return [attempt.parent_iter] if attempt.parent_iter else list(attempt.includes)


def _line(starts: Sequence[LineageDot], end: LineageDot, x: int) -> LineageLine:
    """Out of each start to the track at `x`, up that, and back into the end."""
    joins = "".join(f"M{start.x} {start.y}H{x - 6}q6 0 6 -6" for start in starts)
    lowest = max(start.y for start in starts)
    tip = end.x + 7
    path = f"{joins}M{x} {lowest - 6}V{end.y + 6}q0 -6 -6 -6H{tip}"
    return LineageLine(path, f"M{tip + 4} {end.y - 4}l-4 4l4 4", bool(end.attempt.includes), end.attempt.state)
