"""`pawl worker`: a machine of the fleet. Procrastinate's jobs hand work to the same supervisors that a server has."""

import asyncio
import logging
import time
from collections.abc import Callable
from datetime import timedelta
from threading import Event
from typing import Any, TypeVar

import procrastinate
import psycopg
from django.db import OperationalError, connection
from django.utils import timezone
from procrastinate.contrib.django import app as django_app
from procrastinate.jobs import Status as JobStatus

from control import statements
from control.daemon import periodic
from control.daemon.loop import Loop
from control.fleet import jobs, remote_experiments, scheduler
from control.fleet.card_supervisor import CardSupervisor
from control.fleet.experiment_supervisor import ExperimentSupervisor
from control.fleet.inquiries.supervisor import InquirySupervisor
from control.fleet.item_guard import ItemGuard
from control.fleet.pacer_keeper import PacerKeeper
from control.models import Attempt, Experiment, Worker
from control.models.failures import BackgroundTask

T = TypeVar("T")
_TICK = 0.05
_CHECK_EVERY = 1.0
_COMMANDS_EVERY = 0.5
_JOBS_KEPT_HOURS = 7 * 24
_OVERDUE = timedelta(seconds=10)


class WorkerProcess:
    def __init__(self, name: str) -> None:
        self.stopped = Event()
        self._name = name
        self._pacer = PacerKeeper()
        self._cards = CardSupervisor(name)
        self._experiments = ExperimentSupervisor(name)
        self._inquiries = InquirySupervisor(name)
        self._commanding = ItemGuard(BackgroundTask.RUN_COMMANDS, machine=name)
        self._has_commands = Event()
        self._jobs_loop = Loop(BackgroundTask.WORKER_JOBS, self._take_jobs, worker=name)
        self._checked_at = 0.0
        self._resent_at: dict[int, float] = {}

    def run(self) -> None:
        """Work until stopped or drained. Its runners live on, and it adopts them when it comes back."""
        logging.getLogger("procrastinate").setLevel(logging.CRITICAL)
        periodic.start_heartbeat(self._name, self.stopped)
        self._jobs_loop.start(self.stopped)
        Loop(
            BackgroundTask.WORKER_COMMANDS,
            self._run_commands,
            pause=_COMMANDS_EVERY,
            wakeup=self._has_commands,
            worker=self._name,
        ).start(self.stopped)
        Loop(BackgroundTask.WORKER_RUNS, self._tick, pause=_TICK, worker=self._name).run(self.stopped)

    @statements.passing_over_locks()
    def _tick(self) -> None:
        now = time.monotonic()
        self._pacer.tick()
        self._cards.tick(now)
        self._experiments.tick(now)
        self._inquiries.tick()
        if now - self._checked_at >= _CHECK_EVERY:
            self._checked_at = now
            self._resend_unclaimed(now)
            if self._is_drained():
                self.stopped.set()

    def _resend_unclaimed(self, now: float) -> None:
        """Send again the job of each attempt that is still unclaimed: Procrastinate retries none whose taker died."""
        unclaimed = Attempt.objects.in_flight().filter(worker=self._name, is_tended=False)
        for pk, generation in unclaimed.filter(dealt_at__lt=timezone.now() - _OVERDUE).values_list("pk", "generation"):
            if now - self._resent_at.get(pk, 0) > _OVERDUE.total_seconds():
                self._resent_at[pk] = now
                jobs.send(self._name, "attempt", pk=pk, generation=generation)

    def _is_drained(self) -> bool:
        if not Worker.objects.filter(name=self._name, mode=Worker.Mode.DRAIN).exists():
            return False
        own = Attempt.objects.filter(worker=self._name)
        has_attempts = own.in_flight().exists() or own.filter(is_tended=True).exists() or self._inquiries.has_any()
        return not has_attempts and not self._experiments.unpushed() and not scheduler.busy_seats()[self._name]

    def _run_commands(self) -> None:
        commanded = Experiment.objects.filter(worker=self._name, commands__isnull=False).distinct()
        self._commanding.run_each_aside(commanded, remote_experiments.run_commands)

    def _take_jobs(self) -> float:
        try:
            asyncio.run(self._serve_queue())
        except (psycopg.OperationalError, procrastinate.exceptions.ConnectorException) as error:
            raise OperationalError(error) from error  # as Django's, which the loop knows for an absent database
        return 1  # it returns only if the queue's connection is lost

    async def _serve_queue(self) -> None:
        connector: Any = django_app.connector
        app = procrastinate.App(connector=connector.get_worker_connector())
        queue = jobs.queue_of(self._name)
        app.task(name="pawl.attempt")(self._attempt)
        app.task(name="pawl.experiment")(self._experiment)
        async with app.open_async():
            for job in await app.job_manager.list_jobs_async(queue=queue, status=JobStatus.DOING.value):
                await app.job_manager.finish_job_by_id_async(job.id or 0, JobStatus.FAILED, delete_job=False)
            await app.job_manager.delete_old_jobs(_JOBS_KEPT_HOURS, queue=queue, include_failed=True)
            await asyncio.to_thread(_with_own_connection, self._jobs_loop.clear_failure)
            await app.run_worker_async(
                queues=[queue],
                name=self._name,
                concurrency=1000,  # the scheduler keeps to the width
                install_signal_handlers=False,
                fetch_job_polling_interval=1,
                shutdown_graceful_timeout=0.1,
            )

    async def _attempt(self, pk: int, generation: int) -> None:
        current = Attempt.objects.in_flight().filter(pk=pk, generation=generation, worker=self._name)
        if await asyncio.to_thread(_with_own_connection, lambda: current.update(is_tended=True)):
            await asyncio.sleep(1)
            while self._cards.has(pk):
                await asyncio.sleep(0.5)

    async def _experiment(self, pk: int) -> None:
        self._has_commands.set()


def _with_own_connection(query: Callable[[], T]) -> T:
    """Run a query on a pool's thread, and close the connection: it may be dead by the next job."""
    try:
        return query()
    finally:
        connection.close()
