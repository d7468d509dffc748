"""The steps of an attempt, and events.jsonl, in which a runner tells of them."""

from collections.abc import Callable
from enum import StrEnum
from pathlib import Path

from runs.files import documents, journal
from runs.files.documents import Document, Moment
from runs.files.text import printable
from runs.outages import waits_for_room


class Step(StrEnum):
    """autorize reads these from state.json, so no value may be added."""

    IDLE = "Idle"
    ALLOCATE_ITER = "AllocateIter"
    CREATE_WORKTREE = "CreateWorktree"
    RUN_SETUP = "RunSetup"
    BUILD_PROMPT = "BuildPrompt"
    INVOKE_AGENT = "InvokeAgent"
    CAPTURE_DIFF = "CaptureDiff"
    RUN_TEARDOWN = "RunTeardown"
    SCORE = "Score"
    DECIDE = "Decide"
    MERGE = "Merge"
    DISCARD = "Discard"
    CLEANUP = "Cleanup"
    RECORD = "Record"
    CHECK_DEADLINE = "CheckDeadline"
    DONE = "Done"


STEP_WORDS = {
    Step.IDLE: "Starting",
    Step.ALLOCATE_ITER: "Open the attempt",
    Step.CREATE_WORKTREE: "Reset the checkout",
    Step.RUN_SETUP: "Setup",
    Step.BUILD_PROMPT: "Write the prompt",
    Step.INVOKE_AGENT: "Agent at work",
    Step.CAPTURE_DIFF: "Capture the change",
    Step.RUN_TEARDOWN: "Teardown",
    Step.SCORE: "Gate and score",
    Step.DECIDE: "Decide",
    Step.MERGE: "Keep the change",
    Step.DISCARD: "Discard the change",
    Step.CLEANUP: "Summarize",
    Step.RECORD: "Record",
    Step.CHECK_DEADLINE: "Check the limits",
    Step.DONE: "Done",
}


CANARY_EVENT = "canary"  # the kind of an event whose lines are all that a mission's canary has found


class LoggedEvent(Document):
    """One line of events.jsonl."""

    seq: int
    ts: Moment
    kind: str = "step"  # or record, note, warning, stop, canary
    iter: int | None = None
    step: str | None = None
    message: str = ""


Listener = Callable[[LoggedEvent], None]


class EventLog:
    """Appends to an events.jsonl, numbering on from its last line."""

    def __init__(self, path: Path, listener: Listener = lambda event: None) -> None:
        self._path = path
        self._listener = listener
        self._seq = int(journal.last(path).get("seq", 0))
        self._has_written = False  # only a runner before this one can have left a torn line
        self._warned: set[str] = set()

    def emit(self, kind: str, message: str = "", **fields: object) -> None:
        self._listener(self._append(kind, message, fields))

    def tell_of_wait(self, message: str, **fields: object) -> None:
        """Log a note if there is room for it. The listener, such as a terminal, is told in any case."""
        try:
            self.emit("note", message, **fields)
        except OSError:
            self._listener(self._next("note", message, fields))

    def warn(self, message: str, **fields: object) -> None:
        """Log a warning, once: the same bad line of guidance is met at every prompt."""
        if message not in self._warned:
            self._warned.add(message)
            self.emit("warning", message, **fields)

    @waits_for_room
    def _append(self, kind: str, message: str, fields: dict[str, object]) -> LoggedEvent:
        event = self._next(kind, message, fields)
        journal.append(self._path, event, durable=False, cut_torn=not self._has_written)
        self._seq = event.seq
        self._has_written = True
        return event

    def _next(self, kind: str, message: str, fields: dict[str, object]) -> LoggedEvent:
        head = {"seq": self._seq + 1, "ts": documents.now(), "kind": kind, "message": printable(message)}
        return LoggedEvent.model_validate({**head, **fields})
