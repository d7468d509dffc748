"""An attempt's steps, with how long each took. It serves an experiment's attempts and a card's alike."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby, zip_longest
from typing import Literal

from control.models import Attempt, Event
from runs.attempt.events import STEP_WORDS, Step
from runs.card.records.packet import End
from runs.experiment.records.state import Outcome

CARD_WORDS = STEP_WORDS | {Step.SCORE: "Gate", Step.MERGE: "Merge onto the tip", Step.DECIDE: "Run the script again"}

_BETWEEN_ATTEMPTS = (Step.IDLE, Step.CHECK_DEADLINE, Step.DONE)
_SHOWN = [step for step in Step if step not in _BETWEEN_ATTEMPTS]
# With these outcomes, the last of these steps to run is the one that failed.
_FAILED_OUTCOMES = (Outcome.INVALID, End.GATE_RED, End.BASE_RED)
_FALLIBLE_STEPS = (Step.RUN_SETUP, Step.INVOKE_AGENT, Step.SCORE)


@dataclass(frozen=True)
class StepRow:
    step: Step
    state: Literal["done", "failed", "running", "unfinished", "skipped", "pending"]
    since: datetime | None = None
    seconds: float | None = None
    words: str = ""

    @property
    def label(self) -> str:
        """What the page calls the step."""
        if self.step is Step.DISCARD and not self.since:
            return "Keep or discard"
        return self.words or STEP_WORDS[self.step]


def steps_of(attempt: Attempt) -> list[StepRow]:
    """The rows to show. Empty for an attempt that left no events, as autorize's don't."""
    taken = _steps_taken(list(attempt.events.filter(kind__in=["step", "record"])), attempt.state)
    fallible = [step for step in taken if step in _FALLIBLE_STEPS]
    if fallible and attempt.outcome in _FAILED_OUTCOMES:
        taken[fallible[-1]] = replace(taken[fallible[-1]], state="failed")
    if attempt.mission_id:  # which steps a card's attempt takes depends on its kind, so none is foretold
        return [replace(row, words=CARD_WORDS[row.step]) for row in taken.values()]
    if attempt.was_held and Step.DISCARD in taken:
        taken[Step.DISCARD] = replace(taken[Step.DISCARD], words="Hold the change")
    if attempt.includes:  # it has none of an agent's steps
        return list(taken.values())
    return _with_steps_not_taken(taken, has_ended=bool(attempt.outcome)) if taken else []


def _steps_taken(events: Sequence[Event], attempt_state: str) -> dict[Step, StepRow]:
    """Each step as it was first taken, in order."""
    firsts = [next(repeats) for _, repeats in groupby(events, lambda event: event.step)]  # a holdout repeats Decide
    taken: dict[Step, StepRow] = {}
    for event, following in zip_longest(firsts, firsts[1:]):
        if event.step not in _SHOWN or event.step in taken:
            continue
        step = Step(event.step)
        if following and (following.kind == "step" or step is Step.RECORD):
            taken[step] = StepRow(step, "done", event.ts, (following.ts - event.ts).total_seconds())
        else:  # the step in hand, or the one that the runner died in
            taken[step] = StepRow(step, "running" if attempt_state == "running" else "unfinished", event.ts)
    return taken


def _with_steps_not_taken(taken: dict[Step, StepRow], *, has_ended: bool) -> list[StepRow]:
    """All the steps of an iteration: those before the latest are skipped, and those after it are to come."""
    left_out = Step.DISCARD if Step.MERGE in taken else Step.MERGE
    steps = [step for step in _SHOWN if step is not left_out]
    reached = len(steps) if has_ended else max(steps.index(step) for step in taken)
    return [
        taken.get(step) or StepRow(step, "skipped" if number < reached else "pending")
        for number, step in enumerate(steps)
    ]
