"""Missions' definitions, and one-line agents for them."""

import json
import shlex

import tomli_w

WRITE = 'echo "$PAWL_ATTEMPT" > "$PAWL_CARD$PAWL_LANE.txt"'


def says(**result):
    return f'echo {shlex.quote(json.dumps(result))} > "$PAWL_RESULT_FILE"'


def first(once, then):
    """One command the first time that this agent runs, and another from then on."""
    return f'if mkdir "$OUT/once-$PAWL_CARD-$PAWL_PHASE-$PAWL_LANE" 2>/dev/null; then {once}; else {then}; fi'


def until(name):
    return f"until test -e $OUT/{name}; do sleep .02; done"


DONE, PASS = says(result="phase_complete", summary="Did it."), says(verdict="DONE")


def card(key, **keys):
    return {"key": key, "title": f"Card {key}", "brief": f"Do {key}.", **keys}


def definition(worker=f"{WRITE}; {DONE}", *, cards=("a",), auditor=None, planner=None, **keys):
    """A role is a command, or its whole table."""
    roles = {"worker": worker, "auditor": auditor, "planner": planner, **keys.pop("roles", {})}
    roles = {name: {"command": role} if isinstance(role, str) else role for name, role in roles.items() if role}
    roles = {name: {"stdin": "prompt", **role} if "command" in role else role for name, role in roles.items()}
    cards = [card(each) if isinstance(each, str) else each for each in cards]
    return tomli_w.dumps(
        {"title": "Test", "goal": "The goal.", "canary": False, **keys, "roles": roles, "cards": cards}
    )
