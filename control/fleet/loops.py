"""A step that is repeated for as long as the process lives."""

import logging
from collections.abc import Callable
from threading import Event, Thread

from django.db import Error, connection

logger = logging.getLogger(__name__)


def repeat(what: str, step: Callable[[], object], pause: float, stopped: Event, *, after_a_fault: float = 1) -> None:
    while not stopped.wait(pause):
        try:
            step()
        except Exception as error:  # such as a full disk or a database that restarts, which may pass
            logger.warning("Can't %s for now: %s", what, error, exc_info=not isinstance(error, Error | OSError))
            connection.close()
            stopped.wait(after_a_fault)
    connection.close()


def repeat_beside(
    what: str, step: Callable[[], object], pause: float, stopped: Event, *, after_a_fault: float = 1
) -> None:
    """On a thread of its own."""
    Thread(
        target=lambda: repeat(what, step, pause, stopped, after_a_fault=after_a_fault), name=what, daemon=True
    ).start()
