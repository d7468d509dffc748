"""Picking the try of a `best_of` that has the best score."""

from collections.abc import Callable, Sequence

from control.models.progress import LaneState
from runs.scoring.scale import unit_change_words
from runs.scoring.scores import Direction
from runs.scoring.units import convert


def best_try(tries: Sequence[LaneState], direction: Direction, say: Callable[[str], object]) -> LaneState:
    """Each was scored by a runner of its own, so they are compared here, in the unit of the first."""
    unit = tries[0].unit
    scored = []
    for lane in tries:
        score = convert(lane.score or 0, lane.unit, unit)
        if score is None:
            say(f"Try {lane.id} has no score: {unit_change_words(unit, lane.unit)}.")
        else:
            scored.append((score, lane))
    pick = min if direction == "min" else max
    return pick(scored, key=lambda pair: pair[0])[1]
