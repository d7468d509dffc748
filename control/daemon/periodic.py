"""What a server or a worker does in the background. Each chore has a thread, so a slow one holds up nothing."""

from collections.abc import Callable
from datetime import datetime
from threading import Event

from django.utils import timezone

from control.fleet import loops
from control.notifications import experiments as endings
from control.notifications import missions, sender
from control.services import audit, pull_requests, retention

Chores = dict[str, tuple[Callable[[datetime], object], float]]  # with the seconds between turns


def start() -> Callable[[], None]:
    """A server's. Returns the function that stops them."""
    stopped = Event()
    chores: Chores = {
        "notice that runs end": (endings.Endings().tick, 3),
        "notice that missions call": (missions.Calls().tick, 3),
        "watch the workers' disks": (missions.short_disks, 30),
        "send notifications": (sender.deliver, 2),
        "open pull requests": (pull_requests.deliver_due, 5),
        "apply the retention": (retention.sweep_if_due, 60),
        "read the command line's audit entries": (lambda now: audit.take_in_spool(), 2),
    }
    _start(chores, stopped)
    return stopped.set


def start_on_worker(name: str, stopped: Event) -> None:
    _start({"apply the retention": (retention.WorkerSweeper(name).sweep_if_due, 5)}, stopped)


def _start(chores: Chores, stopped: Event) -> None:
    for what, (step, seconds) in chores.items():
        loops.repeat_beside(what, _on_time(step), seconds, stopped, after_a_fault=30)


def _on_time(step: Callable[[datetime], object]) -> Callable[[], object]:
    return lambda: step(timezone.now())
