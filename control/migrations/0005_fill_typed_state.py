"""Fill the typed columns, and give stored JSON a version and the values that it left out.

The defaults below are those that the rows were written under. They must not follow the code's.
"""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any

from django.db import migrations

Json = dict[str, Any]
_BATCH = 200

_LANE_STATE: Json = {
    "id": "",
    "state": "todo",
    "commit": None,
    "attempt": None,
    "end": None,
    "summary": "",
    "score": None,
    "reason": "",
    "finding": "",
    "result": None,
    "crashed": False,
}
_PROGRESS: Json = {
    "version": 1,
    "stage": "work",
    "phase": 0,
    "strands": [],
    "commit": None,
    "origin": None,
    "attempt": 1,
    "generation": 1,
    "charged": 0,
    "lost": 0,
    "unclear": 0,
    "subphases": 0,
    "passes": 0,
    "approved": None,
    "winner": None,
    "was_red": False,
    "edited": False,
    "finding": "",
    "summaries": [],
    "answers": [],
    "assessed": {},
    "allowed": {},
    "routes": [],
    "result": None,
    "context": {},
    "offered": False,
    "claimed_by": "",
    "reported": None,
    "reported_commit": None,
    "runs_locally": "",
}
_MISSION_STATE: Json = {
    "version": 1,
    "plan": "approved",
    "planning": {"stage": "plan"},
    "plan_summary": "",
    "follow_ups": 0,
    "follow_ups_dropped": 0,
    "exhausted": 0,
    "grants": 1,
    "rests": {},
    "faults": {},
    "limited": [],
    "former_tips": [],
}
_WORKER_RESULT: Json = {
    "summary": "",
    "context": "",
    "follow_ups": [],
    "updated_assessments": {},
    "evidence_paths": [],
    "open_questions": [],
    "confidence": "",
    "checks": [],
    "title": "",
    "body": "",
}
_FOLLOW_UP: Json = {"context": "", "suggested_size": None, "suggested_complexity": None, "suggested_risk": None}
_ASSESSMENTS: Json = {"size": None, "complexity": None, "risk": None, "impact": None}
_CARD: Json = {
    "version": 1,
    "brief": "",
    "acceptance": "",
    "needs": [],
    "paths": [],
    "reviews": None,
    "pipeline": None,
    "roles": [],
    "labels": [],
    "lanes": [],
    "best_of": 1,
    "objective": None,
    "script": "",
    "executor": "local",
}
_LANE: Json = {"brief": "", "paths": [], "writes": True, "required": True, "role": None}
_OBJECTIVE: Json = {"parse": {}, "timeout": "60.000000000s"}
_PARSER: Json = {"kind": "float", "pattern": "", "path": ""}
# A definition was stored whole, but at that time it could have no teardown.
_DEFINITION: Json = {"version": 1, "teardown": "", "teardown_timeout": "60.000000000s"}
_AGENT: Json = {
    "version": 1,
    "command": "",
    "preset": None,
    "model": None,
    "format": None,
    "stdin": "none",
    "workdir_var": None,
    "env": {},
    "idle_timeout": None,
    "sandbox": False,
    "sandbox_paths": [],
    "prices": None,
}
_PRICES: Json = {"cached_input": None}
_BUDGET: Json = {"version": 1, "usd": None, "tokens": None, "attempt_usd": None, "attempt_tokens": None}
_ACTIONS = ("start", "pause", "unpause", "stop", "tell", "verify", "write")


def _text(data: Json) -> str:
    return json.dumps(data, ensure_ascii=False, separators=(",", ":"))


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(entry)


def _whole_result(stored: Json | None) -> Json | None:
    if stored is None:
        return None
    result = _WORKER_RESULT | stored
    result["follow_ups"] = [_FOLLOW_UP | follow_up for follow_up in result["follow_ups"]]
    result["updated_assessments"] = _ASSESSMENTS | result["updated_assessments"]
    return result


def _whole_progress(stored: Json) -> Json:
    progress = _PROGRESS | stored
    progress["strands"] = [_LANE_STATE | lane for lane in progress["strands"]]
    for holder in (progress, *progress["strands"]):
        holder["result"] = _whole_result(holder["result"])
    progress["reported"] = _whole_result(progress["reported"])
    return progress


def _whole_card(stored: Json) -> Json:
    card = _CARD | stored
    card["lanes"] = [_LANE | lane for lane in card["lanes"]]
    if card["objective"]:
        card["objective"] = _OBJECTIVE | card["objective"]
        card["objective"]["parse"] = _PARSER | card["objective"]["parse"]
    return card


def _delivery_state(run: Any) -> str:
    if not run.delivery:
        return "complete" if run.pull_request else "untried"
    if not re.match(r"\S+ is pushed to ", run.delivery):
        return "failed"
    return "complete" if run.pull_request else "pushed"


def _pause_cause(mission: Any) -> str:
    if mission.status != "paused":
        return ""
    if mission.status_message.startswith("paused by "):
        return "person"
    return "exhausted" if "so the mission pauses." in mission.status_message else "error"


def _mission(mission: Any) -> Json:
    definition = _DEFINITION | json.loads(mission.settings or "{}")
    state = _MISSION_STATE | json.loads(mission.course)
    state["planning"] = _whole_progress(state["planning"])
    return {
        "settings": _text(definition),
        "course": _text(state),
        "plan_state": state["plan"],
        "pause_cause": _pause_cause(mission),
        "was_cancelled": mission.epoch > 1,
        "wants_pull_request": bool(definition.get("pull_request")),
        "delivery_state": _delivery_state(mission),
    }


def _experiment(experiment: Any) -> Json:
    return {
        "wants_pull_request": bool(experiment.settings.get("pull_request")),
        "delivery_state": _delivery_state(experiment),
    }


def _card(card: Any) -> Json:
    written = json.loads(card.written)
    search_text = "\n".join(_texts_in(written)).replace("\0", "\ufffd")  # PostgreSQL's text can't hold a NUL
    columns = {"written": _text(_whole_card(written)), "search_text": search_text}
    if card.progress:
        progress = _whole_progress(json.loads(card.progress))
        columns["progress"] = _text(progress)
        columns["stage"] = progress["stage"]
    return columns


def _question(question: Any) -> Json:
    if question.kind == "landing":
        return {"commit": question.subject}
    if question.kind == "route":
        what, _, name = question.subject.partition(":")
        return {"role": name} if what == "role" else {"route": name}
    return {"lane": question.subject}


def _route(route: Any) -> Json:
    agent = _AGENT | route.settings
    if agent["prices"]:
        agent["prices"] = _PRICES | agent["prices"]
    return {"settings": agent, "limits": _BUDGET | route.limits}


def _rewrite(rows: Any, new_columns: Callable[[Any], Json]) -> None:
    """Update every row, with only a batch of them in memory."""
    ids = list(rows.values_list("pk", flat=True))
    for start in range(0, len(ids), _BATCH):
        for row in rows.filter(pk__in=ids[start : start + _BATCH]):
            rows.filter(pk=row.pk).update(**new_columns(row))


def _fill(apps: Any, editor: Any) -> None:
    def rows_of(model: str) -> Any:
        return apps.get_model("control", model).objects.using(editor.connection.alias)

    _rewrite(rows_of("Mission"), _mission)
    _rewrite(rows_of("Experiment"), _experiment)
    _rewrite(rows_of("TaskCard"), _card)
    _rewrite(rows_of("Question"), _question)
    _rewrite(rows_of("Route"), _route)
    # A program could store any word here. One that was not known did what `write` does.
    rows_of("Command").exclude(action__in=_ACTIONS).update(action="write")


class Migration(migrations.Migration):
    dependencies = [("control", "0004_typed_state")]

    operations = [migrations.RunPython(_fill, migrations.RunPython.noop)]
