"""Lengths of time, as people type and read them."""

import os
import re

from runs.errors import PawlError

_UNITS = {
    name: seconds
    for seconds, names in (
        (1e-9, "ns nsec"),
        (1e-6, "us usec"),
        (1e-3, "ms msec millis millisecond milliseconds"),
        (1, "s sec secs second seconds"),
        (60, "m min mins minute minutes"),
        (3600, "h hr hrs hour hours"),
        (86400, "d day days"),
        (604800, "w week weeks"),
    )
    for name in names.split()
}
_TERM = re.compile(r"([0-9]+(?:\.[0-9]+)?|\.[0-9]+)\s*([A-Za-z]+)\s*")
_LONGEST = 100 * 365 * 86400


def parse_duration(text: str) -> float:
    """The seconds in a sum such as "1h 30m"."""
    terms = _TERM.findall(text)
    if not terms or _TERM.sub("", text).strip() or any(unit.lower() not in _UNITS for _, unit in terms):
        raise ValueError(f'{text!r} is not a duration. Write a number and a unit, such as "90s", "5m" or "1h 30m"')
    if any(unit == "M" for _, unit in terms):
        raise ValueError(f'in {text!r}, "M" could mean minutes or months. Write "m" for minutes, or count in days')
    seconds = sum(float(number) * _UNITS[unit.lower()] for number, unit in terms)
    if not 0 < seconds <= _LONGEST:
        raise ValueError(f"{text!r} must be more than zero and at most 100 years")
    return seconds


def format_duration(seconds: float) -> str:
    if seconds < 1:
        return f"{max(seconds, 0) * 1000:.0f}ms"
    if seconds < 59.95:
        return f"{round(seconds, 1):g}s"
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    parts = [(days, "d"), (hours, "h"), (minutes, "m"), (rest, "s")]
    first = next(index for index, (count, _) in enumerate(parts) if count)
    return " ".join(f"{count}{unit}" for count, unit in parts[first : first + 2] if count)


def exact_duration(seconds: float) -> str:
    """The short form if it reads back as the same length, or else the seconds."""
    short = format_duration(seconds)
    if seconds >= 1 and parse_duration(short) == seconds:
        return short
    return f"{seconds:.9f}".rstrip("0").rstrip(".") + "s"


def duration_from_environment(name: str, default: str) -> float:
    """The seconds that a variable gives. An error names the variable."""
    try:
        return parse_duration(os.environ.get(name) or default)
    except ValueError as error:
        raise PawlError(f"{name}: {error}.") from None
