"""Asking a live runner to pause or stop. A request is a file, so it reaches a runner whoever started it."""

import signal
import time
from contextlib import suppress
from enum import StrEnum

from runs.experiment.records.folder import Folder
from runs.experiment.records.stops import Reason, Stop
from runs.files.words import leave_word, read_word


class StopRequest(StrEnum):
    PAUSE = "pause"
    STOP = "stop"
    STOP_NOW = "stop_now"


def pending(folder: Folder) -> StopRequest | None:
    with suppress(ValueError):
        return StopRequest(read_word(folder.request))
    return None


def send(folder: Folder, request: StopRequest) -> None:
    """A milder request never replaces a firmer one."""
    order = [None, *StopRequest]
    if order.index(request) > order.index(pending(folder)):
        leave_word(folder.request, request)


def take(folder: Folder) -> bool:
    """The runner obeying and a person withdrawing both unlink the file, so exactly one of them gets it."""
    try:
        folder.request.unlink()
    except FileNotFoundError:
        return False
    return True


class StopListener:
    """The runner's end: requests and signals."""

    def __init__(self, folder: Folder | None) -> None:
        self._folder = folder
        self.signal: int | None = None
        self._forced = False
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGQUIT, signal.SIGHUP):
            if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
                signal.signal(number, self._on_signal)

    def is_urgent(self) -> bool:
        self._forced = self._forced or (self._folder is not None and pending(self._folder) is StopRequest.STOP_NOW)
        return self._forced or self.signal is not None

    def is_called_on(self) -> bool:
        """Whether there is any request or signal. Unlike `stop`, this doesn't take the request."""
        return self.is_urgent() or bool(self._folder and pending(self._folder))

    def stop(self) -> Stop | None:
        if self.signal:
            return Stop(Reason.INTERRUPTED, f"interrupted by {signal.Signals(self.signal).name}", self.signal)
        request = self._folder and pending(self._folder)
        taken = self._folder is not None and request is not None and take(self._folder)
        if taken and request is StopRequest.PAUSE and not self._forced:
            return Stop(Reason.PAUSED, "paused on request")
        return Stop(Reason.STOPPED, "stopped on request") if taken or self._forced else None

    def sleep(self, seconds: float) -> None:
        """Wakes early for any request or signal."""
        end = time.time() + seconds  # the wall clock runs on while a laptop sleeps
        while time.time() < end and not self.is_called_on():
            time.sleep(0.05)

    def _on_signal(self, number: int, frame: object) -> None:
        self.signal = self.signal or number
