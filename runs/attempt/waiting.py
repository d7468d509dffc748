"""waiting.txt, in which a runner says what it waits for, even if that is room on the file's own disk."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runs.durations import format_duration
from runs.files.text import excerpt, printable
from runs.outages import Waiter, waited_out

NAME = "waiting.txt"
_SIZE = 2048  # bytes, written as the runner starts. To write them again takes no more room


def waits_for(folder: Path) -> str:
    """What the runner in this folder waits for. Empty if it doesn't wait."""
    return excerpt(folder / NAME, _SIZE).strip()


@contextmanager
def waiting_in(folder: Path, must_stop: Callable[[], bool], note: Callable[[str], None]) -> Iterator[None]:
    """Wait out outages for the length of the block, and tell people of each. The caller holds the folder's lock."""
    _write(folder, "")
    try:
        with waited_out(Waiter(must_stop, WaitNotice(folder, note))):
            yield
    finally:
        (folder / NAME).unlink(missing_ok=True)


class WaitNotice:
    """Keeps the file up to date, and leaves a note as each wait begins and ends."""

    def __init__(self, folder: Path, note: Callable[[str], None]) -> None:
        self._folder = folder
        self._note = note
        self._is_waiting = False

    def __call__(self, what: str, seconds: float) -> None:
        _write(self._folder, what)  # at each try, since another lane's wait may have ended
        if what and not self._is_waiting:
            self._note(f"Waiting for {what}. Nothing is lost, and the work goes on by itself.")
        elif not what:
            self._note(f"The wait is over, after {format_duration(max(round(seconds), 1))}.")
        self._is_waiting = bool(what)


def _write(folder: Path, what: str) -> None:
    content = printable(what).encode()[:_SIZE].ljust(_SIZE)
    with suppress(OSError), os.fdopen(os.open(folder / NAME, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
        file.write(content)
