"""What an experiment's files say about it now."""

from dataclasses import dataclass
from enum import StrEnum

from runs.attempt.events import STEP_WORDS, Step
from runs.attempt.waiting import Wait
from runs.errors import PawlError
from runs.experiment.records import inquiry_costs
from runs.experiment.records.folder import Folder
from runs.experiment.records.formatting import waiting_words
from runs.experiment.records.requests import StopRequest, pending
from runs.experiment.records.state import State
from runs.experiment.records.stops import FAILURES, FINISHES, Reason, Stop
from runs.files import documents, lock
from runs.files.text import excerpt


class Status(StrEnum):
    NEW = "new"
    QUEUED = "queued"
    RUNNING = "running"
    PAUSED = "paused"
    FINISHED = "finished"
    STOPPED = "stopped"
    CRASHED = "crashed"
    FAILED = "failed"


@dataclass(frozen=True)
class RunStatus:
    status: Status
    state: State | None
    message: str = ""
    request: StopRequest | None = None


def read_status(folder: Folder) -> RunStatus:
    # Probed on both sides of the read, or a runner that starts or ends in between would look crashed.
    live = lock.is_held(folder.lock)
    state = documents.load(folder.state, State)
    if state:
        inquiry_costs.add_to(state, folder)
    if live or lock.is_held(folder.lock):
        return RunStatus(Status.RUNNING, state, _wait_in_words(folder, state), pending(folder))
    if refusal := excerpt(folder.refusal, 4000):
        return RunStatus(Status.FAILED, state, refusal)
    if state is None:
        return RunStatus(Status.NEW, None)
    if state.stop_reason:
        return RunStatus(_after(state.stop_reason), state, state.stop_message or state.stop_reason)
    if not folder.is_native and state.iter_in_progress is None and state.current_step in (Step.IDLE, Step.DONE):
        stop = limit(folder, state)  # autorize doesn't write down why it stopped
        return RunStatus(Status.FINISHED, state, stop.message) if stop else RunStatus(Status.STOPPED, state)
    where = f"in iteration {state.iter_in_progress}, " if state.iter_in_progress else ""
    return RunStatus(Status.CRASHED, state, f'the runner died {where}at the step "{STEP_WORDS[state.current_step]}"')


def limit(folder: Folder, state: State) -> Stop | None:
    """The limit that would end a run at once, by the config as it is now."""
    from runs.experiment.settings.config import (
        load_config,  # here, since it is a third of what `pawl status` would load
    )
    from runs.experiment.settings.limits import follow_schedule, limit_reached

    try:
        config = load_config(folder)
    except PawlError:
        return None
    resumed = state.model_copy()
    follow_schedule(resumed, config.schedule, documents.now())
    return limit_reached(resumed, config, documents.now())


def _wait_in_words(folder: Folder, state: State | None) -> str:
    if what := Wait.of_runner_in(folder.path).what:
        return f"waiting for {what}"
    return waiting_words(state) if state else ""


def _after(reason: str) -> Status:
    if reason in FINISHES:
        return Status.FINISHED
    if reason in FAILURES:
        return Status.FAILED
    return Status.PAUSED if reason == Reason.PAUSED else Status.STOPPED
