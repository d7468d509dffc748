"""The keys of the project file that make work arrive by itself. No run inherits them."""

import posixpath
from datetime import UTC, datetime
from typing import Annotated, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from cronsim import CronSim, CronSimError
from pydantic import AfterValidator, Field, model_validator

from runs.files.text import printable
from runs.toml_schema import Table

_KINDS = ("mission", "experiment", "watch")
_NICKNAMES = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_HOW = 'Write the minute, hour, day, month and weekday, such as "30 2 * * 1-5"'


def _cron(text: str) -> str:
    fields = _NICKNAMES.get(text.strip().lower(), text).split()
    if len(fields) != 5:  # a sixth is the second to some programs, and the year to others
        raise ValueError(f"{text!r} doesn't have five fields. {_HOW}")
    cron = " ".join(fields)
    try:
        next(CronSim(cron, datetime(2000, 1, 1, tzinfo=UTC)))
    except CronSimError as error:
        raise ValueError(f"{text!r} has a {str(error).lower()}. {_HOW}") from None
    except StopIteration:
        raise ValueError(f"{text!r} matches no day. {_HOW}") from None
    return cron


def _zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(f'{name!r} is no time zone. Give one such as "Europe/Berlin" or "UTC"') from None
    return name


def _one_line(text: str) -> str:
    if not text.strip() or printable(text) != text or "\n" in text:
        raise ValueError(f"{text!r} is no name. Give one line of printable characters")
    return text.strip()


OneLine = Annotated[str, Field(max_length=300), AfterValidator(_one_line)]


class Timing(Table):
    cron: Annotated[str, AfterValidator(_cron)]
    timezone: Annotated[str, AfterValidator(_zone)] = "UTC"

    def next_after(self, moment: datetime) -> datetime:
        """Its first time after `moment`, in UTC. Where the clocks change, it does as Debian's cron does."""
        times = (time.astimezone(UTC) for time in CronSim(self.cron, moment.astimezone(ZoneInfo(self.timezone))))
        # In an hour that comes twice, the first answer may be from the first time round.
        return next(time for time in times if time > moment)


class ScheduleSettings(Timing):
    mission: Annotated[OneLine, AfterValidator(posixpath.normpath)] | None = None
    experiment: OneLine | None = None
    watch: OneLine | None = None

    @model_validator(mode="after")
    def _starts_one_thing(self) -> Self:
        given = [kind for kind in _KINDS if getattr(self, kind)]
        if not given:
            raise ValueError(f"the one for {self.cron!r} starts nothing. Give it mission, experiment or watch")
        if len(given) > 1:
            raise ValueError(f"the one for {self.cron!r} has both {given[0]} and {given[1]}. Keep one")
        return self

    @property
    def work(self) -> tuple[str, str]:
        """The kind of thing that it starts, and that thing's file or name."""
        return next((kind, name) for kind in _KINDS if (name := getattr(self, kind)))


class IssueSettings(Table):
    label: OneLine


class ArrivalSettings(Table):
    issues: IssueSettings | None = None
    schedules: Annotated[list[ScheduleSettings], Field(max_length=200)] = []

    @property
    def label(self) -> str:
        """Of the issues to propose. Empty for none."""
        return self.issues.label if self.issues else ""
