"""waiting.json, in which a runner says what it waits for, even if that is room on the file's own disk."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from runs.durations import format_duration
from runs.errors import PawlError
from runs.files import documents
from runs.files.atomic import overwrite
from runs.files.text import printable
from runs.outages import Waiter, onlookers, waited_out

NAME = "waiting.json"
_SIZE = 4096  # bytes, written as the runner starts. To write them again takes no more room
_LONG = 30  # seconds


class Wait(documents.Document):
    what: str = ""  # completes "it waits for". Empty while the runner doesn't
    is_long: bool = False  # so the team is told

    @classmethod
    def of_runner_in(cls, folder: Path) -> "Wait":
        with suppress(PawlError):  # caught in the middle of a write
            return documents.load(folder / NAME, cls) or cls()
        return cls()

    def write_in(self, folder: Path) -> None:
        with suppress(OSError):
            overwrite(folder / NAME, self.model_dump_json(), at_least=_SIZE)


@contextmanager
def waiting_in(folder: Path, must_stop: Callable[[], bool], note: Callable[[str], None]) -> Iterator[None]:
    """Wait out outages for the length of the block, and tell people of each. The caller holds the folder's lock."""
    Wait().write_in(folder)
    try:
        with waited_out(Waiter(must_stop, WaitNotice(folder, note))):
            yield
    finally:
        (folder / NAME).unlink(missing_ok=True)


class WaitNotice:
    """Keeps the file up to date, and leaves a note as each wait begins and ends."""

    def __init__(self, folder: Path, note: Callable[[str], None]) -> None:
        self.folder = folder
        self.note = note
        self._is_waiting = False

    def __call__(self, what: str, seconds: float) -> None:
        wait = Wait(what=printable(what), is_long=bool(what) and seconds >= _LONG)
        wait.write_in(self.folder)  # at each try, since another lane's wait may have ended
        if what and not self._is_waiting:
            self.note(f"Waiting for {what}. The work then goes on by itself.")
        elif not what:
            self.note(f"The wait has ended, after {format_duration(max(round(seconds), 1))}.")
        self._is_waiting = bool(what)


def show_wait(wait: Wait) -> None:
    """Say what this runner waits for, where that is too common for a note each time."""
    for notice in _notices():
        wait.write_in(notice.folder)


def note_of_waiting(words: str) -> None:
    for notice in _notices():
        notice.note(words)


def _notices() -> list[WaitNotice]:
    return [onlooker for onlooker in onlookers() if isinstance(onlooker, WaitNotice)]
