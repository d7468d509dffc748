"""The old entry points of the background loops, on top of today's."""

import asyncio
import logging
from collections import Counter, defaultdict
from collections.abc import Callable
from datetime import datetime, timedelta
from threading import Event, Thread
from typing import Any
from uuid import uuid4

from channels.layers import BaseChannelLayer
from django.db import connection
from django.utils import timezone

from control.captain import applying, branch_moves
from control.daemon.audit_spool import SpoolReader
from control.delivery import automatic
from control.fleet import remote_experiments, scheduler
from control.fleet.item_guard import ItemGuard
from control.models import Attempt, BranchMove, Experiment, Mission, Worker
from control.models.failures import BackgroundTask
from control.models.missions import LIVE, MissionStatus
from control.notifications.experiments import announce_ending
from control.notifications.missions import announce_status
from control.notifications.workers import announce_short_disk
from control.services import pull_requests
from runs.errors import PawlError

logger = logging.getLogger(__name__)

Chores = dict[str, tuple[Callable[[datetime], object], float]]
viewers: Counter[object] = Counter()  # sockets no longer count themselves here


def repeat(what: str, step: Callable[[], object], pause: float, stopped: Event, *, after_a_fault: float = 1) -> None:
    """Repeat a caller's own step. It is none of Pawl's tasks, so its failures are only logged."""
    while not stopped.wait(pause):
        try:
            step()
        except Exception as error:
            logger.warning("Can't %s for now: %s", what, error)
            connection.close()
            stopped.wait(after_a_fault)
    connection.close()


def repeat_beside(
    what: str, step: Callable[[], object], pause: float, stopped: Event, *, after_a_fault: float = 1
) -> None:
    """Do `repeat` on a thread of its own."""
    arguments = (what, step, pause, stopped)
    Thread(target=repeat, args=arguments, kwargs={"after_a_fault": after_a_fault}, name=what, daemon=True).start()


def deal(now: datetime) -> bool:
    """Assign what can start, and say whether anything was queued."""
    has_attempts = Attempt.objects.queued().filter(mission__status__in=LIVE).exists()
    has_experiments = Experiment.objects.filter(is_queued=True).exists()
    scheduler.assign_queued(now)
    return has_attempts or has_experiments


def run_mission(pk: int) -> None:
    """Take every decision that is due, and move the branch on this thread, as no engine is there to."""
    applying.run(pk)
    while move := BranchMove.objects.filter(mission=pk).exclude(mission__status=MissionStatus.PAUSED).first():
        try:
            tip = branch_moves.carry_out(move, is_wanted=branch_moves.is_wanted(move))
        except (PawlError, OSError) as error:
            branch_moves.note_failure(move, error, timezone.now())
            return
        branch_moves.finish(move, tip)
        applying.run(pk)


def take_in_spool() -> None:
    SpoolReader().take_in()


def deliver_due(now: datetime) -> None:
    for target in automatic.due():
        pull_requests.deliver_unasked(target)


def short_disks(now: datetime) -> None:
    for worker in Worker.objects.filter(is_short_of_disk=True):
        if worker.is_up(now):
            announce_short_disk(worker, now)


Call = tuple[str, str, str, str]


class Calls:
    """Announces the status of missions whose rows were changed by other means than the captain."""

    def tick(self, now: datetime) -> None:
        for mission in Mission.objects.exclude(ended_at__lt=now - timedelta(days=1)):
            announce_status(mission)


class Endings:
    """Announces the recent ends of rows that were changed by other means than the projector."""

    def tick(self, now: datetime) -> None:
        for experiment in Experiment.objects.select_related("project"):
            announce_ending(experiment, now, was_under_way=False)


class PushingUploader(remote_experiments.ExperimentUploader):
    """An uploader that also pushes the best commit."""

    _pushed = ""

    def push(self, experiment: Experiment, now: float) -> None:
        guard = ItemGuard(BackgroundTask.PUSH_BEST)
        if experiment.best_commit not in ("", self._pushed) and not guard.is_backed_off(experiment):
            self._pushed = guard.run(experiment, lambda: remote_experiments.push_best(experiment)) or ""


class LatestLayer(BaseChannelLayer):
    """Groups of channels, each of which keeps only its latest message."""

    extensions = ["groups"]

    def __init__(self) -> None:
        super().__init__()
        self._groups: defaultdict[str, set[str]] = defaultdict(set)
        self._latest: dict[str, dict[str, Any]] = {}
        self._waiting: dict[str, asyncio.Future[None]] = {}

    async def new_channel(self, prefix: str = "") -> str:
        return uuid4().hex

    async def send(self, channel: str, message: dict[str, Any]) -> None:
        self._latest[channel] = message
        if (waiting := self._waiting.get(channel)) and not waiting.done():
            waiting.set_result(None)

    async def receive(self, channel: str) -> dict[str, Any]:
        while channel not in self._latest:
            self._waiting[channel] = asyncio.get_running_loop().create_future()
            try:
                await self._waiting[channel]
            finally:
                del self._waiting[channel]
        return self._latest.pop(channel)

    async def group_add(self, group: str, channel: str) -> None:
        self._groups[group].add(channel)

    async def group_discard(self, group: str, channel: str) -> None:
        self._groups[group].discard(channel)
        self._latest.pop(channel, None)
        if not self._groups[group]:
            del self._groups[group]

    async def group_send(self, group: str, message: dict[str, Any]) -> None:
        for channel in self._groups.get(group, ()):
            await self.send(channel, message)
