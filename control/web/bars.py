"""Bar charts of spend and gain. Lengths are percentages, which SVG takes as attributes: no script, no inline style."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date

from control.services.spending import Sums
from runs.agents.usage import format_usd
from runs.experiment.records.formatting import percent_words


@dataclass(frozen=True)
class Bar:
    day: str
    words: str
    x: str
    y: str
    height: str


@dataclass(frozen=True)
class Chart:
    title: str
    tone: str
    top: str
    width: str
    bars: list[Bar]
    first: date
    last: date


def by_day(days: list[Sums]) -> list[Chart]:
    spend = "Spend by day, with estimates" if any(day.estimated for day in days) else "Spend by day"
    return [
        _chart(spend, "active", days, lambda day: day.usd, format_usd),
        _chart("Kept changes by day", "odd", days, lambda day: day.kept, lambda kept: f"{kept:,.0f}"),
        _chart("Gains by day, added up", "good", days, lambda day: day.gain, percent_words),
    ]


def ranked(rows: list[Sums], most: int) -> list[tuple[Sums, str, str]]:
    """With the lengths of their bars for spend and gain. Those past `most` are summed in a last row."""
    shown = rows[:most]
    dearest, best = max((row.usd or 0 for row in shown), default=0), max((row.gain or 0 for row in shown), default=0)
    lengths = [(row, _share(row.usd, dearest), _share(row.gain, best)) for row in shown]
    rest = Sums(f"{len(rows) - most:,} more")
    for row in rows[most:]:
        rest.add(row)
    return lengths + [(rest, "0", "0")] * (len(rows) > most)


def _chart(
    title: str, tone: str, days: list[Sums], of: Callable[[Sums], float | None], words: Callable[[float], str]
) -> Chart:
    values, step = [max(of(day) or 0, 0) for day in days], 100 / len(days)
    top, dates = max(values), [date.fromisoformat(day.name) for day in days]
    bars = [
        Bar(day.isoformat(), words(value), f"{(n + 0.12) * step:.3f}%", _share(top - value, top), _share(value, top))
        for n, (day, value) in enumerate(zip(dates, values, strict=True))
        if value
    ]
    return Chart(title, tone, words(top), f"{step * 0.76:.3f}%", bars, dates[0], dates[-1])


def _share(value: float | None, whole: float) -> str:
    return f"{max(value or 0, 0) / whole if whole > 0 else 0:.2%}"
