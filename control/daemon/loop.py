"""The runner of every background loop: a step, a pause, and the same again until the process stops."""

import socket
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread

from django.db import Error, InterfaceError, OperationalError, connection
from django.utils import timezone

from control import database
from control.fleet.item_guard import Clock, ItemGuard
from control.fleet.stalls import hang_limit, watch
from control.models.failures import BackgroundTask
from runs.outages import is_disk_full

_WHOLE_LOOP = ""  # as the item of a failure


class Loop:
    """Repeats a step, whatever it raises.

    A step keeps its items apart with an `ItemGuard`. What still reaches the loop belongs to no item, such as a
    database that restarts, and shows on Settings > System until a step succeeds. `stalls.watch` learns of a loop
    that hangs, or fails on and on.
    """

    def __init__(
        self,
        task: BackgroundTask,
        step: Callable[[], float | None],
        *,
        pause: float = 0,
        pause_after_failure: float = 1,
        wakeup: Event | None = None,
        worker: str = "",
        clock: Clock = timezone.now,
    ) -> None:
        """`pause` comes before each step, unless the last one returned other seconds. `wakeup` cuts a pause short."""
        self._task = task
        self._step = step
        self._pause = pause
        self._pause_after_failure = pause_after_failure
        self._wakeup = wakeup
        self._guard = ItemGuard(task, machine=worker or socket.gethostname(), clock=clock)

    def start(self, stopped: Event) -> None:
        """Run on a thread of its own, so that a slow loop holds up no other."""
        Thread(target=self.run, args=[stopped], name=self._task.value, daemon=True).start()

    def run(self, stopped: Event) -> None:
        """Run on this thread, until `stopped` is set."""
        watch.loop_started(self._task, self._pause + hang_limit(self._task))
        self._wait(self._pause, stopped)
        while not stopped.is_set():
            self._wait(self.run_once(), stopped)
        watch.loop_ended(self._task)
        connection.close()

    def run_once(self) -> float:
        """Take one step, and return the seconds to wait before the next."""
        try:
            pause = self._step()
            self.clear_failure()
        except Exception as error:
            watch.step_failed(self._task, _cause(error))
            with suppress(Error):  # with the database away, only the log can have it
                self._guard.record(_WHOLE_LOOP, error)
            connection.close()  # the next step opens a new one
            return self._pause_after_failure
        return self._pause if pause is None else pause

    def clear_failure(self) -> None:
        """Note that the loop works again. A step that never returns calls this itself."""
        self._guard.clear(_WHOLE_LOOP)
        watch.step_succeeded(self._task)

    def _wait(self, seconds: float, stopped: Event) -> None:
        if self._wakeup:
            self._wakeup.wait(seconds)
            self._wakeup.clear()
        else:
            stopped.wait(seconds)


def _cause(error: Exception) -> str:
    """In words that anyone may see."""
    if isinstance(error, OperationalError | InterfaceError):
        return database.trouble(error)
    return "the disk is full" if is_disk_full(error) else "a step keeps failing"
