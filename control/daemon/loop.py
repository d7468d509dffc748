"""The runner of every background loop: a step, a pause, and the same again until the process stops."""

import socket
from collections.abc import Callable
from contextlib import suppress
from threading import Event, Thread

from django.db import Error, connection
from django.utils import timezone

from control.fleet.item_guard import Clock, ItemGuard
from control.models.failures import BackgroundTask

_WHOLE_LOOP = ""  # as the item of a failure


class Loop:
    """Repeats a step, whatever it raises.

    A step keeps its items apart with an `ItemGuard`. What still reaches the loop belongs to no item, such as a
    database that restarts, and shows on Settings > System until a step succeeds.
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
        self._wait(self._pause, stopped)
        while not stopped.is_set():
            self._wait(self.run_once(), stopped)
        connection.close()

    def run_once(self) -> float:
        """Take one step, and return the seconds to wait before the next."""
        try:
            pause = self._step()
            self.clear_failure()
        except Exception as error:
            with suppress(Error):  # with the database away, only the log can have it
                self._guard.record(_WHOLE_LOOP, error)
            connection.close()  # the next step opens a new one
            return self._pause_after_failure
        return self._pause if pause is None else pause

    def clear_failure(self) -> None:
        """Note that the loop works again. A step that never returns calls this itself."""
        self._guard.clear(_WHOLE_LOOP)

    def _wait(self, seconds: float, stopped: Event) -> None:
        if self._wakeup:
            self._wakeup.wait(seconds)
            self._wakeup.clear()
        else:
            stopped.wait(seconds)
