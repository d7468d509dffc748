"""What the server does in the background. Each chore has a thread of its own, so a slow one holds up nothing."""

import logging
from collections.abc import Callable
from datetime import datetime
from threading import Event, Thread

from django.db import Error, connection
from django.utils import timezone

from control.services import calls, courier, delivery, endings, retention

logger = logging.getLogger(__name__)
_AFTER_A_FAULT = 30


def start() -> Callable[[], None]:
    """Returns the function that stops them."""
    stopped = Event()
    chores: dict[str, tuple[Callable[[datetime], object], float]] = {
        "endings": (endings.Endings().tick, 3),
        "calls": (calls.Calls().tick, 3),
        "disks": (calls.short_disks, 30),
        "deliveries": (courier.deliver, 2),
        "pull requests": (delivery.deliver_due, 5),
        "retention": (retention.sweep_if_due, 60),
    }
    for name, (step, seconds) in chores.items():
        Thread(target=_repeat, args=[name, step, seconds, stopped], name=name, daemon=True).start()
    return stopped.set


def _repeat(name: str, step: Callable[[datetime], object], seconds: float, stopped: Event) -> None:
    while not stopped.wait(seconds):
        try:
            step(timezone.now())
        except Exception as error:  # such as a full disk or a database that restarts, which may pass
            logger.warning("Can't do the chore %s: %s", name, error, exc_info=not isinstance(error, Error))
            connection.close()
            stopped.wait(_AFTER_A_FAULT)
    connection.close()
