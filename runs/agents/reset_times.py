"""Reading, from a provider's words, when it will serve again."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

from runs.durations import parse_duration

_EPOCH = re.compile(r"\|([0-9]{10})\b")
_WAIT = re.compile(r"(?:again|retry|resets?) (?:in|after) ((?:[0-9.]+ ?[a-z]+,? ?(?:and )?)+)", re.I)
_MOMENT = re.compile(
    r"(?:again (?:at|on)|resets(?: at| on)?|will reset (?:at|on)|regain access on) "
    r"(?P<when>[^(\n·]{1,60}?)\s*(?:\((?P<zone>[\w/+-]+)\)|·|\.\s|\.?$)",
    re.I | re.M,
)
_YEAR = re.compile(r"\b[0-9]{4}\b|tomorrow|today", re.I)
_MONTH = re.compile(r"\b(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)", re.I)
_WEEKDAY = re.compile(r"\b(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\b,?", re.I)
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_JUST_PASSED = timedelta(minutes=10)  # providers round a time down


def names_a_reset(words: str) -> bool:
    return any(pattern.search(words) for pattern in (_EPOCH, _WAIT, _MOMENT))


def reset_in(words: str, now: datetime) -> datetime | None:
    """The moment that the words name, which may have passed."""
    if found := _EPOCH.search(words):
        return datetime.fromtimestamp(int(found[1]), UTC)
    if found := _WAIT.search(words):
        with suppress(ValueError):
            return now + timedelta(seconds=parse_duration(re.sub(r",|\band\b", " ", found[1])))
    found = _MOMENT.search(words)
    if not found:
        return None
    zone = None
    with suppress(KeyError, ValueError, OSError):
        zone = ZoneInfo(found["zone"]) if found["zone"] else None
    # When the clocks go back, an hour comes twice.
    moments = sorted(
        reading.replace(tzinfo=reading.tzinfo or zone, fold=fold).astimezone(UTC)
        for reading in _readings(found["when"], now.astimezone(zone).replace(tzinfo=None))
        for fold in (0, 1)
    )
    return next((moment for moment in moments if moment >= now - _JUST_PASSED), None)


def _readings(text: str, today: datetime) -> list[datetime]:
    """The clock times around today that the text could mean, since it may leave out the year, the week or the day."""
    import dateparser

    without_weekday = _WEEKDAY.sub("", text).strip() or "0:00"
    when = dateparser.parse(without_weekday, languages=["en"], settings={"RELATIVE_BASE": today})
    if when is None:
        return []
    if _YEAR.search(text):
        return [when]
    if _MONTH.search(text):
        years = []
        for year in (today.year - 1, today.year, today.year + 1):
            with suppress(ValueError):  # 29 February
                years.append(when.replace(year=year))
        return [min(years, key=lambda date: abs(date.replace(tzinfo=None) - today))]
    days = [when + timedelta(days=ahead) for ahead in range(-1, 9)]
    if weekday := _WEEKDAY.search(text):
        return [day for day in days if _WEEKDAYS[day.weekday()] == weekday[0][:3].lower()]
    return days
