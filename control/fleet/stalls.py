"""Knowing which of this process's loops have stalled. It is all in memory, so it answers with the database away."""

import math
import threading
from dataclasses import dataclass

from control.models.failures import BackgroundTask

# In seconds.
FAILING_LIMIT = 20  # which a database's restart stays under
_BLOCK_FADES = 5


@dataclass(frozen=True)
class Stall:
    """Its words hold no path, name or error's text, so anyone may see them."""

    task: BackgroundTask
    cause: str

    def __str__(self) -> str:
        return f"Pawl can't {self.task.label}: {self.cause}"


@dataclass
class _Pulse:
    limit: float
    stalls_at: float
    failure: str = ""


class StallWatch:
    """Its clock is moved by hand, and only while the process runs: a laptop's sleep is no loop's fault."""

    def __init__(self) -> None:
        self._now = 0.0
        self._pulses: dict[BackgroundTask, _Pulse] = {}
        self._blocked_at: dict[BackgroundTask, float] = {}
        self._this_thread = threading.local()

    def advance(self, seconds: float) -> None:
        self._now += seconds

    def loop_started(self, task: BackgroundTask, limit: float) -> None:
        """Watch the loop on this thread. It has stalled if it gets nowhere for `limit` seconds."""
        self._pulses[task] = self._this_thread.pulse = _Pulse(limit, self._now + limit)

    def loop_ended(self, task: BackgroundTask) -> None:
        self._pulses.pop(task, None)

    def step_succeeded(self, task: BackgroundTask) -> None:
        if pulse := self._pulses.get(task):
            pulse.stalls_at = self._now + pulse.limit
            pulse.failure = ""

    def step_failed(self, task: BackgroundTask, cause: str) -> None:
        if pulse := self._pulses.get(task):
            pulse.stalls_at = min(pulse.stalls_at, self._now + FAILING_LIMIT)
            pulse.failure = cause

    def item_ended(self) -> None:
        """A step with many items may take long, and is still getting somewhere."""
        pulse = getattr(self._this_thread, "pulse", None)
        if pulse and not pulse.failure:
            pulse.stalls_at = self._now + pulse.limit

    def item_blocked(self, task: BackgroundTask) -> None:
        """Note that an item's rows are still locked, long after any of Pawl's own locks would have been freed."""
        self._blocked_at[task] = self._now

    def tasks(self) -> list[BackgroundTask]:
        return list(self._pulses)

    def stalls(self) -> list[Stall]:
        late = [(task, pulse) for task, pulse in list(self._pulses.items()) if self._now > pulse.stalls_at]
        blocked = [task for task, at in list(self._blocked_at.items()) if self._now - at < _BLOCK_FADES]
        return [
            *(Stall(task, pulse.failure or "a step hangs") for task, pulse in late),
            *(Stall(task, "rows in the database are locked") for task in blocked),
        ]


def hang_limit(task: BackgroundTask) -> float:
    """The seconds that one of the loop's items may take."""
    limits = {
        BackgroundTask.PAGES: 60,
        BackgroundTask.NOTIFICATIONS: 10 * 60,  # each destination may use up its time limit
        BackgroundTask.RETENTION: 60 * 60,
        BackgroundTask.WORKER_JOBS: math.inf,  # its one step lasts as long as its connection
    }
    return limits.get(task, 25)


watch = StallWatch()
