"""The loop that moves missions: the built-in worker, the leases, the captain and the scheduler, in turn."""

import math
import socket
import time
from collections.abc import Callable
from threading import Event
from typing import BinaryIO

from django.utils import timezone

from control import statements
from control.captain import applying, export, holds
from control.daemon import periodic
from control.daemon.branch_mover import BranchMover
from control.daemon.loop import Loop
from control.fleet import heartbeat, jobs, remote_experiments, scheduler
from control.fleet.card_supervisor import CardSupervisor
from control.fleet.inquiries.queue import InquiryQueue
from control.fleet.inquiries.supervisor import InquirySupervisor
from control.fleet.item_guard import Clock, ItemGuard
from control.fleet.pacer_keeper import PacerKeeper
from control.fleet.wakeup import wakeup
from control.models import Attempt, Experiment, Mission, Project
from control.models.failures import BackgroundTask
from control.models.missions import LIVE
from control.models.workers import lease
from runs.files import lock
from runs.home import pawl_home

# In seconds.
_BUSY_PAUSE = 0.025
_IDLE_PAUSE = 1.0
_RECLAIM_EVERY = 1
_COMMANDS_EVERY = 1
_REPOSITORIES_EVERY = 2
_EXPORT_EVERY = 60


class Engine:
    def __init__(self, *, has_worker: bool = True, clock: Clock = timezone.now, only: int | None = None) -> None:
        """`clock` times the back-off of items that fail. With `only`, it starts the work of that mission alone."""
        self._only = only
        self.stopped = Event()
        self.card_supervisor: CardSupervisor | None = None  # set once this process is the built-in worker
        self._has_worker = has_worker
        self._clock = clock
        self._worker_lock: BinaryIO | None = None
        self._decisions_on_disk: dict[int, int] = {}

        self._is_in_background = False

        self._mover = BranchMover(clock, only)
        self._pacer = PacerKeeper()
        self._inquiry_queue = InquiryQueue(clock, only)
        self._inquiry_supervisor: InquirySupervisor | None = None
        self._deciding = ItemGuard(BackgroundTask.DECIDE, clock=clock)
        self._assigning = ItemGuard(BackgroundTask.ASSIGN, clock=clock)
        self._reclaiming = ItemGuard(BackgroundTask.RECLAIM, clock=clock)
        self._commanding: ItemGuard | None = None  # only a worker has commands
        self._exporting = ItemGuard(BackgroundTask.EXPORT_DECISIONS, machine=socket.gethostname(), clock=clock)

        # By the wall clock, which goes on while a machine sleeps.
        self._last_whole_tick_at = -math.inf
        self._steady_since = -math.inf
        # By the monotonic clock.
        self._reclaimed_at = -math.inf
        self._commands_run_at = -math.inf
        self._repositories_seen_at = -math.inf
        self._exported_at = -math.inf

    def start(self) -> Callable[[], None]:
        """Run in the background, and return the function that stops it."""
        self._is_in_background = True
        Loop(BackgroundTask.MISSIONS, self._step, wakeup=wakeup).start(self.stopped)
        return self.stopped.set

    @statements.passing_over_locks()
    def tick(self) -> bool:
        """Do all that is due, and say whether anything is under way. Work that only waits in the queue is not."""
        now = time.monotonic()
        wall_time = time.time()
        gap = wall_time - self._last_whole_tick_at
        self._last_whole_tick_at = -math.inf  # so that a tick which fails counts as a gap

        self._pacer.tick()
        self._become_the_worker()
        has_runners = self._supervise_cards()
        self._check_leases(now, wall_time, gap)
        if now - self._repositories_seen_at > _REPOSITORIES_EVERY:
            self._repositories_seen_at = now
            _wake_missions_without_a_repository()
        due = Mission.objects.due(timezone.now()).only("pk")
        self._deciding.run_each(due, lambda mission: applying.run(mission.pk))
        self._mover.tick()
        has_inquiries = self._serve_inquiries()  # first, or the next attempt would take a freed budget again
        has_assigned = scheduler.assign_queued(timezone.now(), self._assigning, only=self._only)
        if has_assigned:
            self._supervise_cards()
        if has_assigned or now - self._commands_run_at > _COMMANDS_EVERY:
            self._commands_run_at = now
            self._run_commands()
        if now - self._exported_at > _EXPORT_EVERY:
            self._exported_at = now
            self._exporting.run("decisions", lambda: export.export_missing(self._decisions_on_disk))

        self._last_whole_tick_at = wall_time
        return has_runners or has_inquiries or has_assigned or _fleet_is_at_work()

    def retire(self) -> None:
        """Stop being the built-in worker, so that a server can adopt its runners."""
        self.stopped.set()
        if self._worker_lock:
            self._worker_lock.close()

    def _step(self) -> float:
        return _BUSY_PAUSE if self.tick() else _IDLE_PAUSE

    def _become_the_worker(self) -> None:
        """Take this PAWL_HOME's worker lock if it is free. Whichever process holds it is the built-in worker."""
        if not self._has_worker or self.card_supervisor:
            return
        self._worker_lock = self._worker_lock or lock.acquire(pawl_home() / "worker.lock", shared=bool(self._only))
        if self._worker_lock:
            worker = heartbeat.join(None, is_built_in=True)
            periodic.start_heartbeat(worker.name, self.stopped)
            self.card_supervisor = CardSupervisor(worker.name, clock=self._clock, only=self._only)
            self._inquiry_supervisor = InquirySupervisor(worker.name, clock=self._clock, only=self._only)
            self._commanding = ItemGuard(BackgroundTask.RUN_COMMANDS, machine=worker.name, clock=self._clock)

    def _supervise_cards(self) -> bool:
        return self.card_supervisor is not None and self.card_supervisor.tick(time.monotonic())

    def _serve_inquiries(self) -> bool:
        """Start the questions that can start, follow this worker's, and say whether any is being answered."""
        has_assigned = self._inquiry_queue.assign(timezone.now())
        return (self._inquiry_supervisor is not None and self._inquiry_supervisor.tick()) or has_assigned

    def _check_leases(self, now: float, wall_time: float, gap: float) -> None:
        """Take attempts back from silent workers.

        Workers couldn't beat while the database was away, so after any gap between ticks they get a whole lease.
        """
        if gap > max(lease() / 2, 2 * _IDLE_PAUSE):
            self._steady_since = wall_time
        is_steady = wall_time - self._steady_since > lease()
        if jobs.is_fleet() and is_steady and now - self._reclaimed_at > _RECLAIM_EVERY:
            self._reclaimed_at = now
            scheduler.reclaim(timezone.now(), self._reclaiming)
            self._inquiry_queue.reclaim(timezone.now())

    def _run_commands(self) -> None:
        if self.card_supervisor and self._commanding and not self._only:
            assigned = Experiment.objects.filter(worker=self.card_supervisor.worker, is_queued=False)
            commanded = assigned.filter(commands__isnull=False).distinct()
            # A start looks at the repository, which may be slow. Whoever ticks by hand expects it done, though.
            run_each = self._commanding.run_each_aside if self._is_in_background else self._commanding.run_each
            run_each(commanded, remote_experiments.run_commands)


def _wake_missions_without_a_repository() -> None:
    """Have their captains say so. From then on those look for it themselves."""
    now = timezone.now()
    missing = [
        project for project in Project.objects.filter(missions__status__in=LIVE).distinct() if project.is_missing
    ]
    if missing:
        unaware = Mission.objects.filter(project__in=missing, status__in=LIVE).exclude(
            wake_at__lte=now + holds.LOOK_AGAIN
        )
        unaware.unlocked().touch(wake_at=now)


def _fleet_is_at_work() -> bool:
    """Whether a result may come from another machine at any moment."""
    return jobs.is_fleet() and Attempt.objects.in_flight().exclude(dealt_at=None).exists()
