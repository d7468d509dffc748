"""A first look at a change: keep it, drop it, or call it promising. docs/acceptance.md explains the method.

Two lines close in on the sum of the pairs' gains, and meet at the last pair that is allowed: a triangular test.
So a change is measured for as long as it is in doubt, and no longer.
"""

import math

from runs.scoring.noise import Noise
from runs.scoring.proof import Finding, Pairs, Rules, Standing, why_dropped

PAIRS_TO_PROVE_ALONE = 40  # a change that needs more is cheaper to prove together with others
_CLEAR_LOSS = -2.3  # standard errors
# In standard errors of the whole allowance of pairs: where the lines start, and where they meet.
_DROP_FROM, _HOLD_FROM, _MEET_AT = -0.6, 1.3, 1.6
# Where few pairs are allowed, ending early saves little and loses much, so the line that drops starts lower.
_LENIENT_BELOW = 60  # pairs
_LENIENT_DROP_FROM = -2.5


def screen(pairs: Pairs, noise: Noise, rules: Rules) -> Finding | None:
    """None asks for another pair."""
    count = len(pairs)
    standing = Standing.of(pairs, noise, rules)
    alone = min(PAIRS_TO_PROVE_ALONE, rules.max_samples)
    if standing.is_proven and count <= PAIRS_TO_PROVE_ALONE:
        return Finding.GAIN
    if count < alone and standing.leads_by(standing.bar / math.sqrt(alone)):
        return None
    drop_line, hold_line = _lines(count, rules.max_samples)
    if standing.leads_by(hold_line):
        return Finding.PROMISING
    floor = max(drop_line, _CLEAR_LOSS / math.sqrt(count))
    if count >= rules.max_samples or (standing.has_lost_a_pair and not standing.leads_by(floor)):
        return why_dropped(pairs, rules)
    return None


def smallest_held(noise: Noise, rules: Rules) -> float:
    """A gain of this size is usually found promising, and a quarter of it usually not."""
    return rules.min_gain + (_MEET_AT + 1.5) * math.sqrt(2 / rules.max_samples) * noise.deviation


def _lines(count: int, max_samples: int) -> tuple[float, float]:
    """The mean gains, in spreads, at which `count` pairs drop a change, and hold it."""
    lenience = max(1 - max_samples / _LENIENT_BELOW, 0)
    drop_from = _part_way(_DROP_FROM, _LENIENT_DROP_FROM, lenience)
    progress = min(count / max_samples, 1)
    to_mean = math.sqrt(max_samples) / count
    return _part_way(drop_from, _MEET_AT, progress) * to_mean, _part_way(_HOLD_FROM, _MEET_AT, progress) * to_mean


def _part_way(start: float, end: float, share: float) -> float:
    return start + (end - start) * share
