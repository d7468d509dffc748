"""The loops that run at a fixed pace."""

from collections.abc import Callable
from datetime import datetime
from threading import Event

from django.utils import timezone

from control.daemon import audit_spool, digests, retention
from control.daemon.arrivals import ArrivalWatcher
from control.daemon.loop import Loop
from control.daemon.stall_alarm import StallAlarm
from control.daemon.target_follower import TargetFollower
from control.delivery import automatic, following
from control.delivery.lost_gains import WatchReader
from control.fleet import heartbeat
from control.fleet.item_guard import ItemGuard
from control.models.failures import BackgroundTask
from control.models.workers import lease
from control.notifications import sender
from control.services import pull_requests
from runs.files.scratch import sweep_scratch

_PAUSE_AFTER_FAILURE = 5


def start() -> Callable[[], None]:
    """Start a server's loops, and return the function that stops them."""
    sweep_scratch()
    stopped = Event()
    watch_reader = WatchReader()
    spool_reader = audit_spool.SpoolReader()
    delivering = ItemGuard(BackgroundTask.OPEN_PULL_REQUEST)
    reading = ItemGuard(BackgroundTask.FOLLOW_PULL_REQUEST)

    def tend_pull_requests(now: datetime) -> None:
        delivering.run_each_aside(automatic.due(), pull_requests.deliver_unasked)
        reading.run_each_aside(following.due(now), following.follow_if_due)

    StallAlarm().start(stopped)
    _every(2, BackgroundTask.STANDING, TargetFollower().tick).start(stopped)
    _every(2, BackgroundTask.NOTIFICATIONS, sender.OutboxSender().send_due).start(stopped)
    _every(2, BackgroundTask.LOST_GAINS, lambda now: watch_reader.take_in()).start(stopped)
    _every(2, BackgroundTask.AUDIT_SPOOL, lambda now: spool_reader.take_in()).start(stopped)
    Loop(BackgroundTask.ARRIVALS, ArrivalWatcher().tick, pause=1).start(stopped)
    _every(2, BackgroundTask.PULL_REQUESTS, tend_pull_requests).start(stopped)
    _every(20, BackgroundTask.DIGESTS, digests.write_due).start(stopped)
    _every(60, BackgroundTask.RETENTION, retention.sweep_if_due).start(stopped)
    return stopped.set


def start_on_worker(name: str, stopped: Event) -> None:
    """Start the loops of a fleet's worker."""
    sweep_scratch()
    StallAlarm(name).start(stopped)
    _every(5, BackgroundTask.RETENTION, retention.WorkerSweeper(name).sweep_if_due, worker=name).start(stopped)


def start_heartbeat(name: str, stopped: Event) -> None:
    """Keep a worker's lease, from a loop of its own so that a busy worker isn't taken for a dead one."""
    pause = min(lease() / 5, 3)
    loop = Loop(
        BackgroundTask.HEARTBEAT, lambda: heartbeat.beat(name), pause=pause, pause_after_failure=pause, worker=name
    )
    loop.start(stopped)


def _every(seconds: float, task: BackgroundTask, step: Callable[[datetime], None], *, worker: str = "") -> Loop:
    return Loop(
        task, lambda: step(timezone.now()), pause=seconds, pause_after_failure=_PAUSE_AFTER_FAILURE, worker=worker
    )
