"""An estimate and its interval, put into words for people."""

import math

from runs.scoring.estimates import Interval
from runs.scoring.scores import format_score


def interval_words(found: Interval, unit: str = "") -> str:
    """Such as `12.5 ± 3.1`, with the digits that the interval bears out."""
    reach = found.high - found.value
    if not reach:
        return format_score(found.value, unit)
    digits = 1 - math.floor(math.log10(reach))
    return f"{format_score(round(found.value, digits) + 0.0)} ± {format_score(round(reach, digits), unit)}"
