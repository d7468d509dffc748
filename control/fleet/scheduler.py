"""Giving queued attempts a worker and a route, and taking them back from a worker that has gone silent."""

from collections import Counter
from datetime import datetime
from uuid import uuid4

from django.db import transaction

from control.fleet import jobs, reports, routes
from control.models import Attempt, Experiment, Mission, Worker
from control.models.missions import LIVE
from runs.card.records.packet import End, Kind, Packet, Report
from runs.experiment.results.status import Status


def deal(now: datetime) -> bool:
    """Whether anything is queued."""
    queued = Attempt.objects.queued().filter(mission__status__in=LIVE)
    experiments = Experiment.objects.filter(is_queued=True)
    if not (queued.exists() or experiments.exists()):
        return False
    dealt, labelled = set(), set()
    with transaction.atomic():
        # One scheduler at a time, however many web processes there are.
        pool = WorkerPool(list(Worker.objects.select_for_update().order_by("pk")), now)
        for attempt in queued.select_related("mission__project").defer("mission__source").order_by("pk"):
            if _deal(attempt, pool):
                dealt.add(attempt.mission_id)
                if attempt.labels:  # its mission says that it waits for such a worker
                    labelled.add(attempt.mission_id)
        for experiment in experiments.select_related("project"):
            _place(experiment, pool)
    for mission in dealt:
        Mission.objects.filter(pk=mission or 0).touch(wake_at=now if mission in labelled else None)
    return True


def reclaim(now: datetime) -> None:
    silent = [worker.name for worker in Worker.objects.all() if not worker.is_up(now)]
    for attempt in Attempt.objects.in_flight().filter(worker__in=silent) if silent else ():
        report = Report(end=End.LOST, notes=f"the worker {attempt.worker} went silent", reclaimed=True)
        reports.deliver(attempt, report, usage_is_partial=bool(attempt.role))


class WorkerPool:
    """The workers, and how busy each is."""

    def __init__(self, workers: list[Worker], now: datetime) -> None:
        self.now = now
        self._workers = [w for w in workers if w.is_up(now) and w.mode == Worker.Mode.OPEN and not w.is_short_of_disk]
        self._busy = busy_seats()

    def seat(
        self, labels: list[str], *, built_in_only: bool = False, named: str = "", is_landing: bool = False
    ) -> Worker | None:
        """The least busy worker that fits. Landings are one at a time already, so they wait for no free seat."""
        fitting = [
            worker
            for worker in self._workers
            if set(labels) <= set(worker.labels)
            and (worker.is_built_in or not built_in_only)
            and named in ("", worker.name)
            and (is_landing or (self._busy[worker.name] < worker.width and self._has_rested(worker)))
        ]
        return min(fitting, key=lambda worker: self._busy[worker.name] / max(worker.width, 1), default=None)

    def take(self, worker: Worker) -> None:
        self._busy[worker.name] += 1
        worker.dealt_at = self.now
        worker.save(update_fields=["dealt_at"])

    def _has_rested(self, worker: Worker) -> bool:
        return not worker.dealt_at or (self.now - worker.dealt_at).total_seconds() >= worker.gap or not worker.gap


def busy_seats() -> Counter[str]:
    attempts = Attempt.objects.in_flight().exclude(kind=Kind.LAND).order_by()
    experiments = Experiment.objects.filter(status__in=(Status.RUNNING, Status.QUEUED), is_queued=False)
    return Counter([*attempts.values_list("worker", flat=True), *experiments.values_list("worker", flat=True)])


def _place(experiment: Experiment, pool: WorkerPool) -> None:
    """One that has run stays where its files are, since scores from two machines don't compare."""
    start = experiment.commands.filter(action="start").first()
    url = start.arguments.get("remote", "") if start else ""
    labels = experiment.settings.get("labels", [])
    named = experiment.worker if experiment.remote else ""
    worker = pool.seat(labels, built_in_only=not (url or named), named=named)
    if worker is None:
        return
    moves: dict[str, object] = (
        {} if worker.is_built_in or named else {"remote": url, "clone": f"-{uuid4().hex[:12]}", "cursors": {}}
    )
    if Experiment.objects.filter(pk=experiment.pk, is_queued=True).update(is_queued=False, worker=worker.name, **moves):
        pool.take(worker)
        if not worker.is_built_in:
            jobs.send(worker.name, "experiment", pk=experiment.pk)


def _deal(attempt: Attempt, pool: WorkerPool) -> bool:
    mission = attempt.mission
    assert mission
    is_landing = attempt.kind == Kind.LAND
    worker = pool.seat(attempt.labels, built_in_only=not mission.remote, is_landing=is_landing)
    if worker is None:
        return False
    packet = Packet.model_validate_json(attempt.packet)
    if attempt.tier and not routes.draw(attempt, packet, mission, pool.now):
        return False
    packet.checks.sandbox_paths = _sandbox_paths(attempt, mission)
    packet.repository = mission.project.path if worker.is_built_in else ""
    claimed = Attempt.objects.queued().filter(pk=attempt.pk)
    if not claimed.update(
        worker=worker.name,
        route=packet.route or "",
        packet=packet.model_dump_json(),
        dealt_at=pool.now,
        is_tended=worker.is_built_in,
        is_mirrored=jobs.is_fleet(),
    ):
        return False
    if not is_landing:
        pool.take(worker)
    if not worker.is_built_in:
        jobs.send(worker.name, "attempt", pk=attempt.pk, generation=attempt.generation)
    return True


def _sandbox_paths(attempt: Attempt, mission: Mission) -> list[str] | None:
    """What setup and the gate may write, or None if they run unconfined.

    They run what agents wrote, so they are confined if any of the mission's agents is. A card that was worked on in
    the sandbox stays in it, even if that route has since been changed or removed.
    """
    confined = [agent.sandbox_paths for agent in routes.possible_agents(mission.definition) if agent.sandbox]
    if confined:
        return list(dict.fromkeys(path for paths in confined for path in paths))
    if not mission.definition.draws_routes:
        return None
    worked = mission.attempts.filter(card=attempt.card_id, kind=Kind.WORK).exclude(route="").last()
    return Packet.model_validate_json(worked.packet).checks.sandbox_paths if worked else None
