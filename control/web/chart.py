"""The points of an experiment's chart. static/chart.js draws them."""

from itertools import takewhile
from typing import Any

from control.models import Experiment
from runs.experiment.records.state import Evidence, Outcome
from runs.experiment.results.paired import paired_gain
from runs.scoring.scores import Direction, is_placeholder

_POINTS = 500
_FIELDS = ("id", "number", "outcome", "score", "best_so_far", "ended_at", "fan_in", "includes")


def points_after(experiment: Experiment, number: int) -> dict[str, Any]:
    """The finished attempts past this one, a batch at a time, so that an open page fetches each once."""
    rows = experiment.attempts.filter(number__gt=number).order_by("number")
    batch = rows.values(*_FIELDS, "evidence", "samples")[:_POINTS]
    # Lanes end out of order, so the points stop short of the first that hasn't.
    ended = list(takewhile(lambda row: row["outcome"] or not row["fan_in"], batch))
    direction = experiment.headline.direction or "min"
    return {"points": [_point(dict(row), direction) for row in ended if row["outcome"]], "more": len(ended) == _POINTS}


def _point(row: dict[str, Any], direction: Direction) -> dict[str, Any]:
    """`paired` is the attempt beside its incumbent. It is null if they weren't compared, or that isn't on record."""
    evidence = Evidence.model_validate(row["evidence"])
    unit = row["evidence"].get("unit", "")
    gain = paired_gain(row["score"], row["samples"], evidence, direction, None)
    point = {name: None if _is_no_score(row[name]) else row[name] for name in _FIELDS}
    point |= {
        "is_held": row["outcome"] == Outcome.DISCARDED and evidence.finding == "promising",
        "is_implausible": evidence.implausible,
        "scorer": evidence.checks.scorer_hash if evidence.checks else "",
        "unit": unit,
        "noise": evidence.noise,
        "reach": gain.gain.high - gain.gain.value if gain else 0,
        "paired": None,
    }
    if gain:
        low, high = sorted(map(gain.score_at, (gain.gain.low, gain.gain.high)))
        point["paired"] = {
            "incumbent": gain.incumbent,
            "score": gain.score,
            "low": low,
            "high": high,
            "share": gain.share.value if gain.share else None,
            "words": gain.words(unit),
        }
    return point


def _is_no_score(value: object) -> bool:
    return isinstance(value, float) and is_placeholder(value)
