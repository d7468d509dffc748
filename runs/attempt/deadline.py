"""A deadline as people write it, for an experiment's schedule and a mission's limits."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated

from pydantic import BeforeValidator

from runs.durations import parse_duration
from runs.files.documents import now

_CLOCK = re.compile(r"(today|tomorrow)?\s*(?:at\s+)?(?:([0-9]{1,2})(?::([0-9]{2}))?\s*(am|pm)?)?")


def parse_deadline(text: str, start: datetime) -> datetime:
    """A duration from `start`, an RFC 3339 time, or a time of day on this machine's clock."""
    with suppress(ValueError):
        return start + timedelta(seconds=parse_duration(text))
    with suppress(ValueError, OverflowError):
        return datetime.fromisoformat(text.strip().upper()).astimezone(UTC)
    with suppress(ValueError):
        return _on_the_clock(text.strip().lower(), start)
    raise ValueError(f'{text!r} is not a deadline. Write "4h", "tomorrow 9am", "14:30" or "2030-01-31T09:00:00Z"')


def _on_the_clock(text: str, start: datetime) -> datetime:
    found = _CLOCK.fullmatch(text)
    if not found:
        raise ValueError
    day, hours, minutes, half = found.groups()
    if not (minutes or half or text == "tomorrow") or (half and not 1 <= int(hours) <= 12):
        raise ValueError
    hour = int(hours) % 12 + 12 * (half == "pm") if half else int(hours or 0)
    today = start.astimezone().date()
    same_day, next_day = (
        datetime.combine(today + timedelta(days), time(hour, int(minutes or 0))).astimezone(UTC) for days in (0, 1)
    )
    return next_day if day == "tomorrow" or (day is None and same_day <= start) else same_day


def _deadline(value: object) -> str:
    text = value.isoformat() if isinstance(value, date | time) else str(value)  # TOML has dates of its own
    parse_deadline(text, now())
    return text


Deadline = Annotated[str, BeforeValidator(_deadline)]
