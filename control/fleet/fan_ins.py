"""An experiment's round files, to FanIn rows."""

import socket
from itertools import count
from typing import Any

from control.models import Experiment
from runs.experiment.records.rounds import Round
from runs.files import documents
from runs.files.text import printable


def sync_rounds(experiment: Experiment, cursor: dict[str, Any]) -> dict[str, Any]:
    """Read on from the round that `cursor` names, and return the next cursor. It changes whenever a row does."""
    folder = experiment.folder
    last = documents.load(folder.round(cursor["round"]), Round) if cursor else None
    if not last or _cursor(last)["started_at"] != cursor["started_at"]:  # the folder was made anew
        first = 1
    elif _cursor(last) == cursor:
        first = last.round + 1
    else:
        first = last.round
    for number in count(first):
        if not (found := documents.load(folder.round(number), Round)):
            break
        _save(experiment, found)
        cursor = _cursor(found)
    return cursor


def _cursor(found: Round) -> dict[str, Any]:
    ended = found.completed + found.failed + found.cancelled
    return {"round": found.round, "started_at": found.started_at.isoformat(), "ended": ended}


def _save(experiment: Experiment, found: Round) -> None:
    fields = found.model_dump(include={"completed", "failed", "cancelled", "collapsed_at"})
    lanes = [{**lane.model_dump(mode="json"), "notes": printable(lane.notes)} for lane in found.lanes]
    fan_in, _ = experiment.fan_ins.update_or_create(
        number=found.round, defaults={**fields, "lanes": lanes, "summary": printable(found.summary)}
    )
    for lane in found.lanes:
        place = {"fan_in": fan_in, "lane": str(lane.lane)}
        opened = {**place, "worker": experiment.worker or socket.gethostname(), "started_at": found.started_at}
        experiment.attempts.update_or_create(number=lane.iter, defaults=place, create_defaults=opened)
