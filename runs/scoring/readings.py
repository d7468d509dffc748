"""A number and its unit, as a scorer prints them."""

import math
import re
from dataclasses import dataclass

from runs.scoring.units import convert, is_known

_GAP = r"[^\S\n]*"
_IN_THOUSANDS = r"[1-9][0-9]{0,2}(?:(?:,[0-9]{3})+\.[0-9]+|(?:,[0-9]{3}){2,}(?![0-9]))"
_ONE_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+(?![,.]?[0-9])")
_NUMBER = re.compile(rf"[-+]?(?:{_IN_THOUSANDS}|[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?")
_WORD = r"[^\W\d_]{1,30}+"
_PREFIX = r"(?:[kKMGT]|thousand|million|billion) "
_UNIT = re.compile(
    rf"(?:{_GAP}(?:±|\+/?-){_GAP}[0-9.]+)?"  # the error, in "850 ± 3 ms"
    rf"{_GAP}(?P<bracket>[(\[])?"
    rf"(?P<unit>(?:(?:{_PREFIX})?{_WORD}|%|(?=/))(?:(?:/| per ){_WORD})?)(?(bracket)[)\]])"
)
_PART_OF_A_DURATION = re.compile(r" ?([0-9]{1,9}(?:\.[0-9]+)?) ?(min|ms|m|sec|s)(?![^\W\d])")
_GOES_ON = re.compile(r"[\w=:]|[-./]\w")  # as the name of a file, or of the next figure, does
_SMALL_WORDS = ("after", "and", "at", "by", "for", "from", "in", "is", "of", "on", "out", "over", "to", "vs", "with")


class NoScoreError(Exception):
    pass


@dataclass(frozen=True)
class Reading:
    value: float
    unit: str = ""


def read_number(text: str, start: int = 0, end: int | None = None) -> Reading:
    """The number that `text[start:end]` holds, with the unit that follows it there or just beyond."""
    taken = text[start:end]
    start += len(taken) - len(taken.lstrip())
    taken = taken.strip()
    end = start + len(taken)
    number = _NUMBER.match(text, start)
    try:
        reading, _ = _with_unit(float(taken), text, max(end, number.end()) if number else end)
    except ValueError:
        if not number or number.end() > end:
            raise NoScoreError(f"{taken[:80]!r} is not a number") from None
        reading, read_to = _with_unit(float(number[0].replace(",", "")), text, number.end())
        if _ONE_COMMA.match(taken):
            raise NoScoreError(
                f"{taken[:80]!r} is not a number, since its comma may mark thousands or decimals. "
                "End the command with `| tr -d ,` for thousands, or `| tr , .` for decimals"
            ) from None
        if read_to < end:
            raise NoScoreError(f"{taken[:80]!r} is not a number") from None
    if not math.isfinite(reading.value):
        raise NoScoreError(f"{taken[:80]!r} is not a finite number")
    return reading


def _with_unit(value: float, text: str, at: int) -> tuple[Reading, int]:
    """The value with the unit at that place in the text, if there is one, and where it ends."""
    found = _UNIT.match(text, at)
    if not found or not found["unit"] or not math.isfinite(value):
        return Reading(value), at
    unit = found["unit"]
    if unit in ("h", "m", "min") and _PART_OF_A_DURATION.match(text, found.end()):
        return _duration(Reading(value, unit), text, found.end())
    if is_known(unit):
        return Reading(value, unit), found.end()
    if found["bracket"] or unit.split()[-1] in _SMALL_WORDS or _GOES_ON.match(text, found.end()):
        if prefix := re.match(_PREFIX, unit):  # as in "1.2k in all"
            return Reading(value, prefix[0].strip()), found.start("unit") + prefix.end()
        return Reading(value), at
    return Reading(value, unit), found.end()


def _duration(total: Reading, text: str, at: int) -> tuple[Reading, int]:
    """Add up one such as `1m30s` or `0m1.400s`, in the unit of its first part that isn't zero."""
    while part := _PART_OF_A_DURATION.match(text, at):
        if total.value:
            total = Reading(total.value + (convert(float(part[1]), part[2], total.unit) or 0), total.unit)
        else:
            total = Reading(float(part[1]), part[2])
        at = part.end()
    return total, at
