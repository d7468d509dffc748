"""What an attempt's row used to hold."""

from typing import Any

from control.models import Attempt
from runs.attempt.events import LoggedEvent


def _get_steps(attempt: Attempt) -> list[dict[str, Any]]:
    """A card's events as its events.jsonl has them. They were a column before they were rows."""
    if "steps" in vars(attempt) or not attempt.mission_id:
        return list(vars(attempt).get("steps", []))
    logged = [
        LoggedEvent(seq=seq, ts=event.ts, kind=event.kind, step=event.step or None, message=event.message)
        for seq, event in enumerate(attempt.events, 1)
    ]
    return [event.model_dump(mode="json") for event in logged]


def _set_steps(attempt: Attempt, steps: list[dict[str, Any]]) -> None:
    vars(attempt)["steps"] = steps


steps = property(_get_steps, _set_steps)
