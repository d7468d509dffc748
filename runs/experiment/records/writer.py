"""The one writer of a run's state, journal and events. Its user holds the run's lock."""

from collections import deque
from collections.abc import Callable, Sequence
from datetime import datetime

from runs.agents.failures import Failure
from runs.attempt.events import LoggedEvent, Step
from runs.experiment.records.folder import Folder
from runs.experiment.records.formatting import waiting_words
from runs.experiment.records.state import Record, State
from runs.experiment.records.stops import Stop
from runs.files import documents, journal
from runs.files.text import printable
from runs.scoring.scores import format_score

Listener = Callable[[LoggedEvent], None]
_REMEMBERED = 10


class RunWriter:
    def __init__(self, folder: Folder, state: State, listener: Listener) -> None:
        self.folder = folder
        self.state = state
        self.recent: deque[Record] = deque(maxlen=_REMEMBERED)
        for record, _ in journal.read(folder.journal, Record):
            self._remember(record)
        # A record can be torn off or deleted; its number stays taken all the same.
        numbers = (record.iter for record in self.recent)
        self._highest = max(
            state.iterations_completed, state.iter_in_progress or 0, folder.highest_iteration(), *numbers
        )
        self._seq = int(journal.last(folder.events).get("seq", 0))
        self._listener = listener
        self._has_emitted = False  # only a runner before this one can have left a torn line
        self._warned: set[str] = set()

    def allocate(self) -> int:
        self._highest += 1
        self.state.iter_in_progress = self._highest
        self.step(Step.ALLOCATE_ITER)
        self.folder.iteration(self._highest).mkdir(exist_ok=True)
        return self._highest

    def reserve(self, count: int) -> range:
        """Numbers for a round. Its file is what keeps them through a crash."""
        self._highest += count
        return range(self._highest - count + 1, self._highest + 1)

    def open_lanes(self, numbers: Sequence[int]) -> None:
        """The state has room for one iteration, so it names the first until they are finished in turn."""
        for number in reversed(numbers):
            self.take_up(number)
        self.state.current_step = Step.INVOKE_AGENT
        documents.save(self.folder.state, self.state)
        for number in numbers:
            self.lane_step(number, Step.ALLOCATE_ITER)

    def take_up(self, number: int) -> None:
        """The next step saves it."""
        self.state.waiting_until = self.state.waiting_for = None
        self._highest, self.state.iter_in_progress = max(self._highest, number), number
        self.folder.iteration(number).mkdir(exist_ok=True)

    def lane_step(self, number: int, step: Step) -> None:
        """`Idle` stands for waiting on the other lanes."""
        self._emit("step", step=step, iter=number)

    def step(self, step: Step) -> None:
        self.state.waiting_until = self.state.waiting_for = None
        self.state.current_step = step
        documents.save(self.folder.state, self.state)
        self._emit("step", step=step)

    def record(self, record: Record) -> None:
        journal.append(self.folder.journal, record)
        self._remember(record)
        score = "" if record.score is None else f", score {format_score(record.score)}"
        cost = "" if record.usage.tokens is None else f" ({record.words})"
        self._emit("record", f"{record.outcome}{score}{cost}: {record.notes}", outcome=record.outcome)
        self.replay(record)

    def replay(self, record: Record) -> None:
        self.state.apply(record)
        self.step(Step.CHECK_DEADLINE)

    def wait(self, failure: Failure, until: datetime) -> None:
        """Until the next step."""
        self.state.waiting_for, self.state.waiting_until = failure, until
        documents.save(self.folder.state, self.state)
        self.note(waiting_words(self.state))

    def note(self, message: str) -> None:
        self._emit("note", message)

    def end_round(self, summary: str) -> None:
        self._emit("round", summary)

    def warn(self, message: str) -> None:
        """Once a run: the same bad line of guidance is met at every prompt."""
        if message not in self._warned:
            self._warned.add(message)
            self._emit("warning", message)

    def stop(self, stop: Stop) -> None:
        """An iteration that is still open keeps its step, for recovery and for whoever asks where it broke."""
        self.state.stop_reason, self.state.stop_message = stop.reason, printable(stop.message)
        self.step(self.state.current_step if self.state.iter_in_progress else Step.DONE)
        self._emit("stop", stop.message, reason=stop.reason)

    def _remember(self, record: Record) -> None:
        """Of a provider's failures only the latest is kept, so that a long outage doesn't push out the history."""
        if self.recent and self.recent[-1].failure:
            self.recent.pop()
        self.recent.append(record)

    def _emit(self, kind: str, message: str = "", **fields: object) -> None:
        self._seq += 1
        head = {"seq": self._seq, "ts": documents.now(), "kind": kind, "iter": self.state.iter_in_progress}
        event = LoggedEvent.model_validate({**head, "message": printable(message), **fields})
        journal.append(self.folder.events, event, durable=False, cut_torn=not self._has_emitted)
        self._has_emitted = True
        self._listener(event)
