"""Picking the try of a `best_of` that the measurements show to be the best."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace

from control.models.progress import LaneState
from runs.card.records.measurement import EvidenceOfGain
from runs.scoring.estimates import Interval
from runs.scoring.scale import unit_change_words
from runs.scoring.scores import Direction
from runs.scoring.units import convert

Say = Callable[[str], object]


@dataclass(frozen=True)
class _RankedTry:
    """A try, with the figure that it is ranked by. More is better."""

    lane: LaneState
    evidence: EvidenceOfGain
    merit: Interval


def clear_winner(
    tries: Sequence[LaneState], evidence: Mapping[str, EvidenceOfGain], direction: Direction, say: Say
) -> LaneState | None:
    """The best try, or None if that would be a matter of luck. `evidence` is by the try's id."""
    if not evidence:
        return best_try(tries, direction, say)
    proven = [lane for lane in tries if lane.id in evidence and evidence[lane.id].is_proven]
    is_exact = all(each.is_exact for each in evidence.values())
    if not proven and len(evidence) < len(tries):  # an earlier version has left some with a single score
        return best_try([lane for lane in tries if lane.score is not None], direction, say) if is_exact else None
    entries = _entries(proven or tries, evidence, direction, say)
    by_share = all(entry.evidence.has_a_telling_share for entry in entries)
    rankings = [[replace(entry, merit=entry.evidence.share or entry.merit) for entry in entries]] if by_share else []
    rankings.append(entries)
    best = max(rankings[0], key=lambda entry: entry.merit.value).lane
    return best if proven or is_exact or all(_stands_apart(best, ranking) for ranking in rankings) else None


def best_try(tries: Sequence[LaneState], direction: Direction, say: Say) -> LaneState:
    """The best of tries that have one score each and nothing more, in the unit of the first."""
    unit = tries[0].unit
    scored = []
    for lane in tries:
        score = convert(lane.score or 0, lane.unit, unit)
        if score is None:
            say(_no_score(lane, unit, lane.unit))
        else:
            scored.append((score, lane))
    pick = min if direction == "min" else max
    return pick(scored, key=lambda pair: pair[0])[1]


def _entries(
    tries: Sequence[LaneState], evidence: Mapping[str, EvidenceOfGain], direction: Direction, say: Say
) -> list[_RankedTry]:
    """Each was measured by a runner of its own, so their gains are compared if all have one, in the first's unit."""
    unit = evidence[tries[0].id].unit
    by_gain = all(evidence[lane.id].gain for lane in tries)
    entries = []
    for lane in tries:
        own = evidence[lane.id]
        figure = own.gain if by_gain and own.gain else own.score
        value = convert(figure.value, own.unit, unit)
        reach = convert(figure.high - figure.value, own.unit, unit)
        if value is None or reach is None:
            say(_no_score(lane, unit, own.unit))
        else:
            merit = value if by_gain or direction == "max" else -value
            entries.append(_RankedTry(lane, own, Interval.around(merit, reach)))
    return entries


def _stands_apart(best: LaneState, entries: list[_RankedTry]) -> bool:
    """Whether its interval is clear of all the others'."""
    least = next(entry.merit.low for entry in entries if entry.lane is best)
    return all(least > entry.merit.high for entry in entries if entry.lane is not best)


def _no_score(lane: LaneState, unit: str, its_unit: str) -> str:
    return f"Try {lane.id} has no score: {unit_change_words(unit, its_unit)}."
