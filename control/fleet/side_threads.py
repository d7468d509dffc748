"""Slow calls that a loop starts and doesn't wait for, so that one item's remote or repository holds up no other."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future
from threading import Event, Thread
from typing import Generic, TypeVar

from django.db import connection

KeyT = TypeVar("KeyT", bound=Hashable)
ResultT = TypeVar("ResultT")


class SideThreads(Generic[KeyT, ResultT]):
    """At most one call for each key. No pool: calls that hang would fill it, and keep the process from ending."""

    def __init__(self, wakeup: Event | None = None) -> None:
        """`wakeup` is set whenever a call ends."""
        self._wakeup = wakeup
        self._calls: dict[KeyT, Future[ResultT]] = {}

    def __contains__(self, key: KeyT) -> bool:
        """Whether its call is under way, or has ended and is yet to be taken."""
        return key in self._calls

    def __len__(self) -> int:
        return len(self._calls)

    def start(self, key: KeyT, call: Callable[[], ResultT]) -> Future[ResultT]:
        future: Future[ResultT] = Future()
        Thread(target=self._run, args=[call, future], daemon=True).start()
        self._calls[key] = future
        return future

    def ended(self) -> dict[KeyT, Future[ResultT]]:
        return {key: future for key, future in self._calls.items() if future.done()}

    def forget(self, key: KeyT) -> None:
        del self._calls[key]

    def _run(self, call: Callable[[], ResultT], future: Future[ResultT]) -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)
        finally:
            connection.close()
            if self._wakeup:
                self._wakeup.set()
