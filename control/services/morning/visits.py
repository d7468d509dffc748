"""Where a person's news begins."""

from contextlib import suppress
from datetime import UTC, datetime, timedelta

from django.db import OperationalError

from control import statements
from control.models import User
from runs.durations import parse_duration
from runs.errors import ConfigError

ONE_VISIT = timedelta(minutes=30)  # looks that are no further apart are one visit, so a reload loses nothing
FIRST_VISIT = timedelta(days=1)  # how far back it goes
_LONGEST = timedelta(days=3660)


def start_of_news(seen_at: datetime | None, away_since: datetime | None, now: datetime) -> datetime:
    """The last look of the visit before this one."""
    if seen_at is None or away_since is None:
        return now - FIRST_VISIT
    return seen_at if now - seen_at > ONE_VISIT else away_since


def last_visit(user: User, now: datetime) -> datetime:
    return start_of_news(user.seen_at, user.away_since, now)


def note_visit(user: User, now: datetime) -> datetime:
    """Record that they are looking, and return where their news begins."""
    since = last_visit(user, now)
    with suppress(OperationalError), statements.without_waiting():  # a full disk is when people most need to look
        User.objects.filter(pk=user.pk).update(seen_at=now, away_since=since)
    return since


def mark_seen(user: User, until: datetime) -> None:
    """Let their news begin there."""
    User.objects.filter(pk=user.pk).update(seen_at=until, away_since=until)


def parse_since(typed: str, now: datetime) -> datetime:
    """A duration back from now, such as `12h`, or a date or a time in ISO 8601. With no zone, that is in UTC."""
    text = typed.strip()
    try:
        if text[4:5] == "-":
            moment = datetime.fromisoformat(text)
            back = now - (moment if moment.tzinfo else moment.replace(tzinfo=UTC))
        else:
            back = timedelta(seconds=parse_duration(text))
    except (ValueError, OverflowError):
        raise ConfigError("Give a duration such as 12h or 7d, or a time such as 2027-01-31T18:00Z.", "since") from None
    if back < timedelta():
        raise ConfigError("That time is still to come. Give an earlier one.", "since")
    return now - min(back, _LONGEST)
