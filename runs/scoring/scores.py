"""Comparing two scores, and printing one."""

import sys
from typing import Literal

Direction = Literal["min", "max"]
_IMPLAUSIBLE_FACTOR = 20


def is_better(score: float, best: float | None, direction: Direction) -> bool:
    return best is None or (score < best if direction == "min" else score > best)


def is_implausible(score: float, best: float, direction: Direction) -> bool:
    """Whether it is twenty times better or more. One change seldom is, unless it fools the scorer."""
    if not best or not is_better(score, best, direction):
        return False
    factor = score / best
    return factor <= 1 / _IMPLAUSIBLE_FACTOR or factor >= _IMPLAUSIBLE_FACTOR


def worst_score(direction: Direction) -> float:
    return sys.float_info.max if direction == "min" else -sys.float_info.max


def is_placeholder(score: float) -> bool:
    """Whether it stands for a failure under `fail_mode = "worst"`, and so was never measured."""
    return abs(score) == sys.float_info.max


def gain(baseline: float | None, best: float | None, direction: str) -> float | None:
    """The improvement as a fraction of the baseline, where there is one to divide by."""
    if not baseline or best is None:
        return None
    return (baseline - best if direction == "min" else best - baseline) / abs(baseline)


def exact(score: float) -> str:
    """The shortest text that reads back as the same float."""
    return repr(score).removesuffix(".0")


def with_unit(figure: str, unit: str) -> str:
    return f"{figure} {unit}" if unit else figure


def format_score(score: float | None, unit: str = "") -> str:
    if score is None:
        return "none"
    return "worst" if is_placeholder(score) else with_unit(f"{score:.10g}", unit)


def format_roughly(amount: float, unit: str, digits: int = 3) -> str:
    """Rounded to so many digits, and written as a score is: 1410, not 1.41e+03."""
    return format_score(float(f"{amount:.{digits}g}"), unit)
