"""The lanes of an experiment's latest round, side by side."""

from dataclasses import dataclass
from datetime import datetime

from control.models import Attempt, Experiment, FanIn
from control.web.output import latest_words
from runs.attempt.events import STEP_WORDS, Step
from runs.experiment.records.formatting import LANE_WAITS


@dataclass(frozen=True)
class LaneCard:
    attempt: Attempt
    state: str
    doing: str = ""
    since: datetime | None = None
    output: str = ""


def lanes_of(fan_in: FanIn, experiment: Experiment) -> list[LaneCard]:
    return [_card(attempt, experiment) for attempt in experiment.attempts.filter(fan_in=fan_in)]


def _card(attempt: Attempt, experiment: Experiment) -> LaneCard:
    output = latest_words(attempt.folder)
    if attempt.outcome or not experiment.is_running:
        return LaneCard(attempt, attempt.state, output=output)
    event = experiment.events.filter(iter=attempt.number, kind="step", step__in=list(Step)).last()
    if event is None:
        return LaneCard(attempt, "running", STEP_WORDS[Step.IDLE])
    doing = LANE_WAITS if event.step == Step.IDLE else STEP_WORDS[Step(event.step)]
    return LaneCard(attempt, "running", doing, event.ts, output)
