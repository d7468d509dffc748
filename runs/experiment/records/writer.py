"""The one writer of a run's state, journal and events. Its user holds the run's lock."""

from collections import deque
from collections.abc import Sequence
from datetime import datetime

from runs.agents.failures import Failure
from runs.attempt.events import EventLog, Listener, Step
from runs.experiment.records.folder import Folder
from runs.experiment.records.formatting import waiting_words
from runs.experiment.records.state import Outcome, Record, State
from runs.experiment.records.stops import Stop
from runs.files import documents, journal
from runs.files.atomic import make_folder
from runs.files.text import printable
from runs.outages import waits_for_room
from runs.scoring.scores import format_score

RETESTED_EVENT = "retested"  # stands for "stop" after retests that leave a run as it had ended before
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
        self._events = EventLog(folder.events, listener)

    @property
    def next_number(self) -> int:
        return self._highest + 1

    def allocate(self) -> int:
        """Open the next iteration, and return its number."""
        self._highest += 1
        self.state.iter_in_progress = self._highest
        self.step(Step.ALLOCATE_ITER)
        make_folder(self.folder.iteration(self._highest))
        return self._highest

    def reserve(self, count: int) -> range:
        """Set numbers aside for a round. Its file is what keeps them through a crash."""
        self._highest += count
        return range(self._highest - count + 1, self._highest + 1)

    def open_lanes(self, numbers: Sequence[int]) -> None:
        """Open a round's iterations. The state has room for one, so it names the first until they end in turn."""
        for number in reversed(numbers):
            self.take_up(number)
        self.state.current_step = Step.INVOKE_AGENT
        documents.save(self.folder.state, self.state)
        for number in numbers:
            self.lane_step(number, Step.ALLOCATE_ITER)

    def take_up(self, number: int) -> None:
        """Make this the iteration in hand. The next step saves that."""
        self.state.waiting_until = self.state.waiting_for = None
        self._highest = max(self._highest, number)
        self.state.iter_in_progress = number
        make_folder(self.folder.iteration(number))

    def lane_step(self, number: int, step: Step) -> None:
        """Log a step of one of a round's lanes. `Idle` stands for waiting on the other lanes."""
        self._emit("step", step=step, iter=number)

    def step(self, step: Step) -> None:
        self.state.waiting_until = self.state.waiting_for = None
        self.state.current_step = step
        documents.save(self.folder.state, self.state)
        self._emit("step", step=step)

    def record(self, record: Record) -> None:
        """Add an iteration's record to the journal, and then apply it to the state."""
        record.unit = self.state.unit
        waits_for_room(journal.append)(self.folder.journal, record)
        self._remember(record)
        score = "" if record.score is None else f", score {format_score(record.score, record.unit)}"
        cost = "" if record.usage.tokens is None else f" ({record.words})"
        self._emit("record", f"{record.outcome}{score}{cost}: {record.notes}", outcome=record.outcome)
        if record.outcome is Outcome.MERGED and record.evidence and record.evidence.implausible:
            self.warn(f"Iteration {record.iter} is implausibly good: twenty times better or more. Look at its change.")
        self.replay(record)

    def replay(self, record: Record) -> None:
        """Apply a record that is in the journal already."""
        self.state.apply(record)
        self.step(Step.CHECK_DEADLINE)

    def hold(self, numbers: list[int]) -> None:
        """Show which attempts wait to be combined."""
        if numbers != self.state.held:
            self.state.held = numbers
            documents.save(self.folder.state, self.state)

    def move_up(self, tier: str, why: str) -> None:
        """Go on with a stronger tier, which gets all the run's patience."""
        self.state.tier = tier
        self.state.attempts_without_gain = 0
        self.state.consecutive_noops = 0
        documents.save(self.folder.state, self.state)
        self.note(why)

    def wait(self, failure: Failure, until: datetime) -> None:
        """Show that the run waits for its provider. The next step clears that."""
        self.state.waiting_for = failure
        self.state.waiting_until = until
        documents.save(self.folder.state, self.state)
        self.note(waiting_words(self.state))

    def note(self, message: str) -> None:
        self._emit("note", message)

    def tell_of_wait(self, message: str) -> None:
        self._events.tell_of_wait(message, iter=self.state.iter_in_progress)

    def end_round(self, summary: str) -> None:
        self._emit("round", summary)

    def warn(self, message: str) -> None:
        self._events.warn(message, iter=self.state.iter_in_progress)

    def stop(self, stop: Stop, *, is_news: bool = True) -> None:
        """Write down why the run stops. An open iteration keeps its step, for recovery and for whoever asks."""
        self.state.stop_reason = stop.reason
        self.state.stop_message = printable(stop.message)
        self.state.stop_set_aside = None
        self.step(self.state.current_step if self.state.iter_in_progress else Step.DONE)
        self._emit("stop" if is_news else RETESTED_EVENT, stop.message, reason=stop.reason)

    def _remember(self, record: Record) -> None:
        """Of a provider's failures only the latest is kept, so that a long outage doesn't push out the history."""
        if self.recent and self.recent[-1].failure:
            self.recent.pop()
        self.recent.append(record)

    def _emit(self, kind: str, message: str = "", **fields: object) -> None:
        """An event is about the iteration in hand, unless `fields` names another."""
        self._events.emit(kind, message, **{"iter": self.state.iter_in_progress, **fields})
