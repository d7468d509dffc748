"""Keeping one item's failure from the others: it is logged, recorded for its page, and tried again later."""

import logging
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar

from django.db import DataError, Error, InterfaceError, OperationalError, transaction
from django.db.models import F
from django.utils import timezone

from control import database, statements
from control.fleet.side_threads import SideThreads
from control.fleet.stalls import FAILING_LIMIT, watch
from control.models import Attempt, Experiment, Mission, Notice, Project, ScheduledWork
from control.models.failures import BackgroundTask, ItemFailure
from control.notifications.outbox import announce
from runs.errors import PawlError, explain
from runs.files.text import printable
from runs.process.secrets import Secrets

logger = logging.getLogger(__name__)

Clock = Callable[[], datetime]
Item = Project | Experiment | Mission | Attempt | ScheduledWork | str  # a string names what has no page of its own
ItemT = TypeVar("ItemT", bound=Item)
ResultT = TypeVar("ResultT")

_WAITS = [timedelta(seconds=seconds) for seconds in (1, 2, 4, 8, 15, 30, 60)]
_REREAD_EVERY = timedelta(minutes=1)
_LONGEST_REST_FOR_A_LOCK = timedelta(seconds=2)
_TELL_AT = len(_WAITS)  # failures in a row, which take a minute
_MESSAGE_CHARS = 2000
# PostgreSQL's classes of error for the connection, its resources, an operator's act and the system under it;
# and the end of a session that was silent for too long.
_SERVER_ERROR_CLASSES = ("08", "53", "57P", "58", "25P03")
# SQLite's plain error, such as for a sum that overflows. Its other operational errors are about the file or its lock.
_SQLITE_STATEMENT_ERROR = sqlite3.SQLITE_ERROR


class ItemGuard:
    """Runs one task on items, and keeps the record of those on which it fails.

    It holds a copy of its task's rows, so an item that succeeds costs no query. The copy is read again once a minute,
    for what other processes have recorded.
    """

    def __init__(
        self,
        task: BackgroundTask,
        *,
        machine: str = "",
        clock: Clock = timezone.now,
        waits: Sequence[timedelta] = _WAITS,
    ) -> None:
        """`waits` says how long an item is left alone after each failure in a row. The last one repeats."""
        self._task = task
        self._waits = waits
        self._machine = machine
        self._clock = clock
        self._by_item: dict[str, ItemFailure] = {}
        self._read_at: datetime | None = None
        self._locked_out: dict[str, tuple[datetime, datetime]] = {}  # since when, and until when it is left alone
        self._aside: SideThreads[Item, object] = SideThreads()

    def run(self, item: Item, step: Callable[[], ResultT]) -> ResultT | None:
        """Run the step now, and return its result, or None if it fails. Raises only if the database is away.

        An item whose rows another process has locked is not blamed, and is tried again in a moment.
        Inside a transaction, the step needs an `atomic` of its own.
        """
        try:
            result = step()
        except Exception as error:
            if is_database_away(error):
                raise
            if statements.is_locked_out(error):
                self._pass_over(item)
            elif _was_removed(item):
                self.clear(item)
            else:
                self.record(item, error)
            watch.item_ended()
            return None
        watch.item_ended()
        self.clear(item)
        return result

    def run_each(self, items: Iterable[ItemT], step: Callable[[ItemT], object]) -> None:
        """Run the step on each item that isn't backed off. `items` is all of the task's work, as for `due`."""
        for item in self.due(items):
            self.run(item, partial(step, item))

    def run_each_aside(self, items: Iterable[ItemT], step: Callable[[ItemT], object]) -> None:
        """Do `run_each` with a thread for each item, and wait for none. A later call records how each has ended."""
        ended = self._aside.ended()
        for item, call in ended.items():
            self._aside.forget(item)
            self.run(item, call.result)
        for item in self.due(items):
            if item not in self._aside and item not in ended:  # `items` may be from before it ended
                self._aside.start(item, partial(step, item))

    def due(self, items: Iterable[ItemT]) -> list[ItemT]:
        """The items that aren't backed off. `items` is all of the task's work: any other item's failure is cleared."""
        by_name = {_name(item): item for item in items}
        for name in (self._failures().keys() | self._locked_out.keys()) - by_name.keys():
            self.clear(name)
        return [item for name, item in by_name.items() if not self.is_backed_off(name)]

    def has_failed(self, item: Item) -> bool:
        return _name(item) in self._failures() or _name(item) in self._locked_out

    def is_backed_off(self, item: Item) -> bool:
        if (lock := self._locked_out.get(_name(item))) and self._clock() < lock[1]:
            return True
        failure = self._failures().get(_name(item))
        return failure is not None and self._clock() < failure.retry_at

    def failures(self) -> list[ItemFailure]:
        return list(self._failures().values())

    def record(self, item: Item, error: Exception) -> None:
        """Log the failure, show it on the item's page, and back the item off for longer than the last time."""
        name = _name(item)
        message = _describe(error)
        earlier = self._by_item.get(name)
        is_repeated = earlier is not None and earlier.message == message
        is_a_surprise = not isinstance(error, PawlError | OSError | Error)
        logger.warning(
            "Can't %s for now%s: %s",
            self._task.label,
            f" ({name})" if name else "",
            message,
            exc_info=error if is_a_surprise and not is_repeated else None,
        )

        earlier = self._failures().get(name)
        count = earlier.count + 1 if earlier else 1
        now = self._clock()
        failure = ItemFailure(
            task=self._task,
            machine=self._machine,
            item=name,
            message=message,
            count=count,
            failed_at=now,
            retry_at=now + self._waits[min(count, len(self._waits)) - 1],
            **_pages_of(item),
        )
        self._by_item[name] = failure
        # After the caller's transaction, so that it takes no lock out of the caller's order.
        transaction.on_commit(partial(_save, failure))

    def clear(self, item: Item) -> None:
        self._locked_out.pop(_name(item), None)
        if failure := self._failures().pop(_name(item), None):
            transaction.on_commit(partial(_delete, failure))

    def _pass_over(self, item: Item) -> None:
        now = self._clock()
        since, _ = self._locked_out.get(_name(item), (now, now))
        self._locked_out[_name(item)] = (since, now + min(now - since, _LONGEST_REST_FOR_A_LOCK))
        if (now - since).total_seconds() > FAILING_LIMIT:
            watch.item_blocked(self._task)

    def _failures(self) -> dict[str, ItemFailure]:
        now = self._clock()
        if self._read_at is None or now - self._read_at >= _REREAD_EVERY:
            rows = ItemFailure.objects.filter(task=self._task, machine=self._machine)
            self._by_item = {failure.item: failure for failure in rows}
            self._read_at = now
        return self._by_item


def is_database_away(error: Exception) -> bool:
    """Whether the database is unreachable, locked or full, as opposed to refusing one item's data."""
    if isinstance(error, InterfaceError):
        return True
    if not isinstance(error, OperationalError):
        return False
    if sqlstate := getattr(error.__cause__, "sqlstate", None):
        return str(sqlstate).startswith(_SERVER_ERROR_CLASSES)
    return getattr(error.__cause__, "sqlite_errorcode", None) != _SQLITE_STATEMENT_ERROR


@contextmanager
def values_from(source: Path | str) -> Iterator[None]:
    """Name the file in the error, if a value that was read from it can't be parsed or stored."""
    try:
        yield
    except (OverflowError, ValueError, RecursionError, DataError) as error:
        cause = str(error).partition("\n")[0]
        raise PawlError(
            f"{source}: it holds a value that Pawl can't store ({cause}). Correct that value, or delete its entry."
        ) from error


def _was_removed(item: Item) -> bool:
    """Whether a person has removed its row while the step was at work on it."""
    return not isinstance(item, str) and not type(item)._default_manager.filter(pk=item.pk).exists()


def _name(item: Item) -> str:
    return printable(item) if isinstance(item, str) else f"{item._meta.model_name} {item.pk}"


def _pages_of(item: Item) -> dict[str, int | None]:
    if isinstance(item, str):
        return {}
    if isinstance(item, ScheduledWork):
        return {"project_id": item.project_id}
    if isinstance(item, Attempt):
        return {"attempt_id": item.pk, "mission_id": item.mission_id, "experiment_id": item.experiment_id}
    return {f"{item._meta.model_name}_id": item.pk}


def _describe(error: Exception) -> str:
    if isinstance(error, PawlError | OSError):
        words = explain(error)
    elif is_database_away(error):
        words = str(database.failure(error))
    else:
        words = f"{type(error).__name__}: {error}"
    return printable(Secrets().redact(words))[:_MESSAGE_CHARS]


def _save(failure: ItemFailure) -> None:
    ItemFailure.objects.bulk_create(
        [failure],
        update_conflicts=True,
        unique_fields=["task", "machine", "item"],
        update_fields=["message", "count", "failed_at", "retry_at"],
    )
    _refresh_pages(failure)
    if failure.count == _TELL_AT and (run := failure.experiment or failure.mission):
        key = f"failure:{failure.task}:{failure.item}:{failure.failed_at:%Y-%m-%d}"
        body = f"{failure}\nWhat its page shows may be out of date. Pawl keeps trying."
        announce(key, Notice.Kind.NEEDS_YOU, f"{run} has an error that lasts", body, run.get_absolute_url())


def _delete(failure: ItemFailure) -> None:
    ItemFailure.objects.filter(task=failure.task, machine=failure.machine, item=failure.item).delete()
    _refresh_pages(failure)


@statements.unless_locked()
def _refresh_pages(failure: ItemFailure) -> None:
    if failure.experiment_id:
        Experiment.objects.filter(pk=failure.experiment_id).update(revision=F("revision") + 1)
    if failure.mission_id:
        Mission.objects.filter(pk=failure.mission_id).touch()
