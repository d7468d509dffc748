"""Giving queued attempts a worker, a route and an allowance, and taking them back from a silent worker."""

from collections import Counter
from datetime import datetime
from functools import partial
from uuid import uuid4

from django.db import connection, transaction

from control import statements
from control.fleet import conversations, jobs, queue_notes, reports, routes, screeners, waits
from control.fleet.allowances import Allowances
from control.fleet.item_guard import ItemGuard
from control.fleet.waits import QueueWait
from control.models import Attempt, Experiment, Mission, Worker
from control.models.failures import BackgroundTask
from control.models.missions import LIVE
from runs.card.records.packet import End, Kind, Packet, Report
from runs.experiment.results.status import Status

_TURN = int.from_bytes(b"assign")


def assign_queued(now: datetime, guard: ItemGuard | None = None, *, only: int | None = None) -> bool:
    """Give a worker to all that is queued and can start, and say whether anything got one.

    It looks before it locks, so work that has to go on waiting costs a write only when what it waits for changes.
    `only` is the one mission to serve.
    """
    guard = guard or ItemGuard(BackgroundTask.ASSIGN)
    if not _can_any_start(guard, now, only):
        return False
    with transaction.atomic():
        if not _take_turn():
            return False
        # A worker whose row is locked may be frozen, and is left out this time.
        pool = WorkerPool(list(Worker.objects.select_for_update(skip_locked=True).order_by("pk")), now, only)
        queue = guard.due(_queue(only))
        allowances = _allowances(queue, pool)
        assigned = [work for work in queue if guard.run(work, partial(_assign, work, pool, allowances))]
    attempts = [work for work in assigned if isinstance(work, Attempt)]
    # These missions say what the attempt waits for, and their captains must take that back.
    waited = {attempt.mission_id for attempt in attempts if attempt.labels or attempt.waits_for}
    for mission in {attempt.mission_id for attempt in attempts}:
        with statements.unless_locked():  # the attempt's first event touches it too
            Mission.objects.filter(pk=mission or 0).touch(wake_at=now if mission in waited else None)
    return bool(assigned)


def reclaim(now: datetime, guard: ItemGuard | None = None) -> None:
    """Report as lost the attempts of each worker whose lease has run out."""
    guard = guard or ItemGuard(BackgroundTask.RECLAIM)
    silent = [worker.name for worker in Worker.objects.all() if not worker.is_up(now)]
    guard.run_each(Attempt.objects.in_flight().filter(worker__in=silent) if silent else [], _report_lost)


class WorkerPool:
    """The workers, and how busy each is."""

    def __init__(self, workers: list[Worker], now: datetime, only: int | None = None) -> None:
        self.now = now
        self._all = workers
        self._workers = [w for w in workers if w.is_up(now) and w.mode == Worker.Mode.OPEN and not w.is_short_of_disk]
        self._busy = busy_seats()
        if only:  # with no server, nothing would free the seats that other runs have here
            for name in (worker.name for worker in workers if worker.is_built_in):
                self._busy[name] = Attempt.objects.in_flight().filter(mission=only, worker=name).count()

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

    def wait_for_seat(
        self, labels: list[str], queued_at: datetime, *, built_in_only: bool = False, named: str = ""
    ) -> QueueWait:
        """Why `seat` has found no worker."""
        workers = [w for w in self._all if (w.is_built_in or not built_in_only) and named in ("", w.name)]
        which = "a worker"
        if named:
            which = f"the worker {named}"
        elif len(workers) < len(self._all):
            which = "the server's own worker"
        return waits.for_a_worker(workers, labels, self.now, queued_at, which=which)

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


def wait_for_turn() -> None:
    """Keep the schedulers out until the transaction ends."""
    if connection.vendor != "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_TURN])


def _take_turn() -> bool:
    """One scheduler at a time, however many web processes there are. On SQLite the transaction sees to that."""
    if connection.vendor == "sqlite":
        return True
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [_TURN])
        return bool(cursor.fetchone()[0])


def _report_lost(attempt: Attempt) -> None:
    report = Report(end=End.LOST, notes=f"the worker {attempt.worker} went silent", reclaimed=True)
    reports.deliver(attempt, report, usage_is_partial=bool(attempt.role))


def _queue(only: int | None = None) -> list[Attempt | Experiment]:
    """All that waits for a worker, in the order in which it gets one."""
    attempts = Attempt.objects.queued().filter(mission__status__in=LIVE)
    experiments = Experiment.objects.filter(is_queued=True)
    if only:
        attempts = attempts.filter(mission=only)
        experiments = experiments.none()
    queue: list[Attempt | Experiment] = []
    # Most ticks find nothing, and `exists` is far cheaper to build than a query for whole rows.
    if attempts.exists():
        queue += attempts.select_related("mission__project").defer("mission__source").order_by("pk")
    if experiments.exists():
        queue += experiments.select_related("project")
    return queue


def _can_any_start(guard: ItemGuard, now: datetime, only: int | None) -> bool:
    queue = guard.due(_queue(only))
    if not queue:
        return False
    pool = WorkerPool(list(Worker.objects.order_by("pk")), now, only)
    allowances = _allowances(queue, pool)
    # What has failed is tried again in full, since passing this look would clear its record too soon.
    return any(guard.has_failed(work) or guard.run(work, partial(_can_start, work, pool, allowances)) for work in queue)


def _allowances(queue: list[Attempt | Experiment], pool: WorkerPool) -> Allowances:
    def find_startable() -> list[Attempt]:
        tiers = {"", *routes.up(pool.now).values_list("tier", flat=True)}
        agents = [work for work in queue if isinstance(work, Attempt) and work.role and work.tier in tiers]
        return [attempt for attempt in agents if _worker_for_attempt(attempt, pool)]

    return Allowances(find_startable, pool.now)


def _can_start(work: Attempt | Experiment, pool: WorkerPool, allowances: Allowances) -> bool:
    """Whether it can start now. If not, its row is made to say what it waits for."""
    if isinstance(work, Experiment):
        if _worker_for_experiment(work, pool):
            return True
        queue_notes.note_on_experiment(work, _wait_of_experiment(work, pool), pool.now)
        return False
    found = _worker_and_packet(work, pool, allowances)
    if isinstance(found, QueueWait):
        if not screeners.end_if_its_routes_are_away(work, allowances, pool.now):
            queue_notes.note_on_attempt(work, found, pool.now)
        return False
    return True


@transaction.atomic
def _assign(work: Attempt | Experiment, pool: WorkerPool, allowances: Allowances) -> bool:
    if isinstance(work, Experiment):
        return _assign_experiment(work, pool)
    return _assign_attempt(work, pool, allowances)


def _worker_for_experiment(experiment: Experiment, pool: WorkerPool) -> Worker | None:
    """A worker with room for it. One that has run stays where it was, since two machines' scores don't compare."""
    labels = experiment.settings.get("labels", [])
    if experiment.remote:
        return pool.seat(labels, named=experiment.worker)
    return pool.seat(labels, built_in_only=not _remote_to_start_from(experiment))


def _wait_of_experiment(experiment: Experiment, pool: WorkerPool) -> QueueWait:
    labels = experiment.settings.get("labels", [])
    if experiment.remote:
        return pool.wait_for_seat(labels, pool.now, named=experiment.worker)
    return pool.wait_for_seat(labels, pool.now, built_in_only=not _remote_to_start_from(experiment))


def _remote_to_start_from(experiment: Experiment) -> str:
    start = experiment.commands.filter(action="start").first()
    return str(start.arguments.get("remote", "")) if start else ""


def _assign_experiment(experiment: Experiment, pool: WorkerPool) -> bool:
    worker = _worker_for_experiment(experiment, pool)
    if worker is None:
        return False
    message = f"it starts on {worker.name}"
    columns: dict[str, object] = {"is_queued": False, "worker": worker.name, "status_message": message}
    if not worker.is_built_in and not experiment.remote:  # its files move to that machine
        columns |= {"remote": _remote_to_start_from(experiment), "clone": f"-{uuid4().hex[:12]}", "cursors": {}}
    if not Experiment.objects.filter(pk=experiment.pk, is_queued=True).update(**columns):
        return False
    pool.take(worker)
    if not worker.is_built_in:
        jobs.send(worker.name, "experiment", pk=experiment.pk)
    return True


def _worker_for_attempt(attempt: Attempt, pool: WorkerPool) -> Worker | None:
    assert attempt.mission
    return pool.seat(attempt.labels, built_in_only=not attempt.mission.remote, is_landing=attempt.kind == Kind.LAND)


def _worker_and_packet(attempt: Attempt, pool: WorkerPool, allowances: Allowances) -> tuple[Worker, Packet] | QueueWait:
    """A worker with room for the attempt, and its packet with its route and allowance; or what it lacks. No write."""
    mission = attempt.mission
    assert mission
    if attempt.role and mission.definition.limits.deadline and mission.load_state().is_past_deadline(pool.now):
        return waits.FOR_A_LATER_DEADLINE
    worker = _worker_for_attempt(attempt, pool)
    if worker is None:
        return pool.wait_for_seat(attempt.labels, attempt.started_at, built_in_only=not mission.remote)
    packet = Packet.model_validate_json(attempt.packet)
    packet.earlier_turn = conversations.earlier_turn(attempt, packet)
    if packet.earlier_turn:  # its conversation is on that worker's machine
        worker = pool.seat(attempt.labels, built_in_only=not mission.remote, named=packet.earlier_turn.worker) or worker
    if attempt.tier and not routes.draw(attempt, packet, mission, allowances, pool.now):
        return routes.wait_for(attempt.tier, allowances, pool.now)
    if packet.agent and not allowances.grant_from_mission(mission, packet.agent, packet.budgets):
        return waits.FOR_THE_MISSIONS_BUDGET
    return worker, packet


def _assign_attempt(attempt: Attempt, pool: WorkerPool, allowances: Allowances) -> bool:
    mission = attempt.mission
    assert mission
    found = _worker_and_packet(attempt, pool, allowances)
    if isinstance(found, QueueWait):
        return False
    worker, packet = found
    packet.checks.sandbox_paths = _sandbox_paths(attempt, mission)
    packet.repository = mission.project.path if worker.is_built_in else ""
    claimed = Attempt.objects.queued().filter(pk=attempt.pk)
    if not claimed.update(
        worker=worker.name,
        route=packet.route or "",
        packet=packet.model_dump_json(),
        dealt_at=pool.now,
        waits_for="",
        waits_for_a_person=False,
        is_tended=worker.is_built_in,
        is_mirrored=jobs.is_fleet(),
    ):
        return False
    allowances.note_started(attempt)
    if attempt.kind != Kind.LAND:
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
