"""When a destination's daily digest is due."""

import re
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo, available_timezones

from runs.errors import ConfigError

_TIME = re.compile(r"(?P<hour>[01]?[0-9]|2[0-3])(?:[:.](?P<minute>[0-5][0-9]))?(?:\s+(?P<zone>\S+))?")


def normalized(typed: str) -> str:
    """Such as `07:30 Europe/Berlin`. With no zone, it is UTC."""
    parts = _TIME.fullmatch(typed.strip())
    if not parts:
        raise ConfigError("Give a time of day in 24 hours, and its zone, such as 07:30 Europe/Berlin.", "digest_at")
    wanted = (parts["zone"] or "UTC").casefold()
    zone = next((name for name in available_timezones() if name.casefold() == wanted), None)
    if zone is None:
        raise ConfigError(f"There is no time zone {parts['zone'][:60]!r}. Give one such as Europe/Berlin.", "digest_at")
    return f"{int(parts['hour']):02}:{parts['minute'] or '00'} {zone}"


def last_due(digest_at: str, now: datetime) -> datetime:
    """The latest time, up to `now`, at which a digest fell due."""
    clock, name = digest_at.split()
    zone = ZoneInfo(name)
    today = now.astimezone(zone).date()
    days = (today, today - timedelta(days=1))
    times = (datetime.combine(day, time.fromisoformat(clock), zone).astimezone(UTC) for day in days)
    return next(due for due in times if due <= now)
