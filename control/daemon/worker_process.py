"""`pawl worker`: a machine of the fleet. Procrastinate's jobs hand work to the same supervisors that a server has."""

import asyncio
import logging
import time
from collections.abc import Callable
from datetime import timedelta
from threading import Event, Thread
from typing import Any, TypeVar

import procrastinate
from django.db import connection
from django.utils import timezone
from procrastinate.contrib.django import app as django_app
from procrastinate.jobs import Status as JobStatus

from control.fleet import heartbeat, jobs, loops, remote_experiments, scheduler
from control.fleet.card_supervisor import CardSupervisor
from control.fleet.experiment_supervisor import ExperimentSupervisor
from control.models import Attempt, Experiment, Worker

logger = logging.getLogger(__name__)
T = TypeVar("T")
_TICK, _CHECK_EVERY, _JOBS_KEPT_HOURS = 0.05, 1.0, 7 * 24
_OVERDUE = timedelta(seconds=10)


class WorkerProcess:
    def __init__(self, name: str) -> None:
        self.stopped = Event()
        self._name = name
        self._tender, self._supervisor = CardSupervisor(name), ExperimentSupervisor(name)
        self._commanded = Event()
        self._checked = 0.0
        self._resent: dict[int, float] = {}

    def run(self) -> None:
        """Until it is stopped or drained. Its runners live on, and it adopts them when it comes back."""
        heartbeat.keep_beating(self._name, self.stopped)
        Thread(target=self._take_jobs, name="jobs", daemon=True).start()
        loops.repeat_beside("obey commands", self._obey, 0, self.stopped)  # apart, since a first clone can take minutes
        loops.repeat("tend the worker's runs", self._tick, _TICK, self.stopped)

    def _tick(self) -> None:
        now = time.monotonic()
        is_busy = self._tender.tick(now)
        self._supervisor.tick(now)
        if now - self._checked < _CHECK_EVERY:
            return
        self._checked = now
        # Procrastinate retries no job whose taker died, so an attempt that is still unclaimed is sent again.
        unclaimed = Attempt.objects.in_flight().filter(worker=self._name, is_tended=False)
        for pk, generation in unclaimed.filter(dealt_at__lt=timezone.now() - _OVERDUE).values_list("pk", "generation"):
            if now - self._resent.get(pk, 0) > _OVERDUE.total_seconds():
                self._resent[pk] = now
                jobs.send(self._name, "attempt", pk=pk, generation=generation)
        is_draining = Worker.objects.filter(name=self._name, mode=Worker.Mode.DRAIN).exists()
        if is_draining and not (is_busy or unclaimed.exists() or scheduler.busy_seats()[self._name]):
            self.stopped.set()

    def _obey(self) -> None:
        self._commanded.wait(5)
        self._commanded.clear()
        for experiment in Experiment.objects.filter(worker=self._name, commands__isnull=False).distinct():
            remote_experiments.obey_commands(experiment)

    def _take_jobs(self) -> None:
        logging.getLogger("procrastinate").setLevel(logging.CRITICAL)
        while not self.stopped.is_set():
            try:
                asyncio.run(self._serve_queue())
            except Exception as error:
                logger.warning("The worker can't take jobs for now: %s", error)
            self.stopped.wait(1)

    async def _serve_queue(self) -> None:
        connector: Any = django_app.connector
        app, queue = procrastinate.App(connector=connector.get_worker_connector()), jobs.queue_of(self._name)
        app.task(name="pawl.attempt")(self._attempt)
        app.task(name="pawl.experiment")(self._experiment)
        async with app.open_async():
            for job in await app.job_manager.list_jobs_async(queue=queue, status=JobStatus.DOING.value):
                await app.job_manager.finish_job_by_id_async(job.id or 0, JobStatus.FAILED, delete_job=False)
            await app.job_manager.delete_old_jobs(_JOBS_KEPT_HOURS, queue=queue, include_failed=True)
            await app.run_worker_async(
                queues=[queue],
                name=self._name,
                concurrency=1000,  # the dealer keeps to the width
                install_signal_handlers=False,
                fetch_job_polling_interval=1,
                shutdown_graceful_timeout=0.1,
            )

    async def _attempt(self, pk: int, generation: int) -> None:
        current = Attempt.objects.in_flight().filter(pk=pk, generation=generation, worker=self._name)
        if await asyncio.to_thread(_alone, lambda: current.update(is_tended=True)):
            await asyncio.sleep(1)
            while self._tender.has(pk):
                await asyncio.sleep(0.5)

    async def _experiment(self, pk: int) -> None:
        self._commanded.set()


def _alone(query: Callable[[], T]) -> T:
    """A pool's thread must keep no connection: it may be dead by the next job."""
    try:
        return query()
    finally:
        connection.close()
