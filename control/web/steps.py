"""An attempt's steps, with how long each took."""

from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby, zip_longest
from typing import Literal

from control.models import Attempt
from runs.attempt.events import STEP_WORDS, LoggedEvent, Step
from runs.card.records.packet import End
from runs.experiment.records.state import Outcome

_OF_AN_ATTEMPT: list[Step] = [step for step in Step if step not in (Step.IDLE, Step.CHECK_DEADLINE, Step.DONE)]


CARD_WORDS = STEP_WORDS | {Step.SCORE: "Gate", Step.MERGE: "Merge onto the tip", Step.DECIDE: "Run the script again"}


@dataclass(frozen=True)
class StepRow:
    step: Step
    state: Literal["done", "failed", "running", "unfinished", "skipped", "pending"]
    since: datetime | None = None
    seconds: float | None = None

    words: str = ""

    @property
    def label(self) -> str:
        if self.words:
            return self.words
        return "Keep or discard" if self.step is Step.DISCARD and not self.since else STEP_WORDS[self.step]


def steps_of(attempt: Attempt) -> list[StepRow]:
    """Empty for an attempt that left no events, as autorize's don't."""
    if not attempt.experiment:
        return _of_a_card(attempt)
    logged = attempt.experiment.events.filter(iter=attempt.number, kind__in=["step", "record"])
    events = [next(repeats) for _, repeats in groupby(logged, lambda event: event.step)]  # a holdout repeats Decide
    seen: dict[str, StepRow] = {}
    for event, following in zip_longest(events, events[1:]):
        if event.step in _OF_AN_ATTEMPT and event.step not in seen:
            step = Step(event.step)
            if following and (following.kind == "step" or step is Step.RECORD):
                seen[step] = StepRow(step, "done", event.ts, (following.ts - event.ts).total_seconds())
            else:  # the step in hand, or the one that the runner died in
                seen[step] = StepRow(step, "running" if attempt.state == "running" else "unfinished", event.ts)
    if attempt.outcome == Outcome.INVALID:  # the last of these to run is the one that failed
        for step in [step for step in (Step.RUN_SETUP, Step.INVOKE_AGENT, Step.SCORE) if step in seen][-1:]:
            seen[step] = replace(seen[step], state="failed")
    if not seen:
        return []
    steps: list[Step] = [
        step for step in _OF_AN_ATTEMPT if step is not (Step.DISCARD if Step.MERGE in seen else Step.MERGE)
    ]
    reached = len(steps) if attempt.outcome else max(steps.index(row.step) for row in seen.values())
    return [seen.get(step) or StepRow(step, "skipped" if n < reached else "pending") for n, step in enumerate(steps)]


def _of_a_card(attempt: Attempt) -> list[StepRow]:
    events = [LoggedEvent.model_validate(event) for event in attempt.steps if event.get("step")]
    rows = []
    for event, following in zip_longest(events, events[1:]):
        row = StepRow(step := Step(str(event.step)), "done", event.ts, words=CARD_WORDS[step])
        if following:
            is_red = step is Step.SCORE and attempt.outcome in (End.GATE_RED, End.BASE_RED)
            rows.append(
                replace(row, state="failed" if is_red else "done", seconds=(following.ts - event.ts).total_seconds())
            )
        elif step is not Step.DONE:
            rows.append(replace(row, state="unfinished" if attempt.outcome else "running"))
    return rows
