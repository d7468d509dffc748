"""What queued work waits for, in words. Decisions only: no clock, database or process."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta

from control.models import Route, Worker
from runs.files.text import join_truncated

_PATIENCE = timedelta(minutes=5)  # for a worker that may be restarting
_REASON_CHARS = 300


@dataclass(frozen=True)
class QueueWait:
    words: str  # complete "it waits for"
    needs_a_person: bool = False
    is_news: bool = False  # the team is told, though it may end by itself


FOR_THE_MISSIONS_BUDGET = QueueWait("a share of the mission's budget, which other attempts hold or have spent")
FOR_A_LATER_DEADLINE = QueueWait("a later deadline")


def for_a_worker(
    workers: Sequence[Worker], labels: list[str], now: datetime, queued_at: datetime, *, which: str = "a worker"
) -> QueueWait:
    """Why none of these workers takes it. `which` says what they have in common."""
    fitting = [worker for worker in workers if set(labels) <= set(worker.labels)]
    wanted = f"{which} labelled {join_truncated(labels)}" if labels else which
    is_overdue = now - queued_at > _PATIENCE
    if labels and not fitting:  # one may yet join, as where machines are started on demand
        return QueueWait(wanted, is_news=bool(workers) and not is_overdue)
    up = [worker for worker in fitting if worker.is_up(now)]
    if not up:
        last_seen = max((worker.beat_at for worker in fitting if worker.beat_at), default=queued_at)
        return QueueWait(f"{wanted} to come up", needs_a_person=now - last_seen > _PATIENCE)
    troubles = [f"{worker.name} {trouble}" for worker in up if (trouble := _trouble_of(worker))]
    if len(troubles) < len(up):
        return QueueWait(f"a free seat on {wanted}")
    are_closed = all(worker.mode == Worker.Mode.HOLD or not worker.width for worker in up)
    return QueueWait(f"{wanted} ({join_truncated(troubles)})", needs_a_person=are_closed or is_overdue)


def _trouble_of(worker: Worker) -> str:
    """Why a worker that is up starts nothing. Empty if it does."""
    if worker.mode != Worker.Mode.OPEN:
        return "is held" if worker.mode == Worker.Mode.HOLD else "is draining"
    if worker.is_short_of_disk:
        return "is short of disk"
    return "" if worker.width else "has a width of 0"


def for_a_route(tier: str, waits: Sequence[QueueWait]) -> QueueWait:
    """Why no route of the tier takes it, from why each doesn't."""
    why = join_truncated([wait.words for wait in waits]) or "there is none"
    return QueueWait(f"a route of the tier {tier} ({why})", all(wait.needs_a_person for wait in waits))


def of_a_route(route: Route, now: datetime, *, limit: str, spent: str | None) -> QueueWait:
    """Why one route takes nothing. `limit` is the one that it is at, and `spent` the cap that it has reached."""
    reason = " ".join(route.reason.split())[:_REASON_CHARS]
    because = f": {reason}" if reason else ""
    if not route.enabled:
        return QueueWait(f"{route.name} is off{because}", needs_a_person=True)
    if spent:
        return QueueWait(f"{route.name} has spent its budget for 24 hours, {spent}", needs_a_person=True)
    if route.resting_until and route.resting_until > now:
        return QueueWait(f"{route.name} rests until {route.resting_until:%Y-%m-%d %H:%M:%S} UTC{because}")
    if limit:
        return QueueWait(f"{route.name} is at its limit of {limit}")
    return QueueWait(f"other attempts hold the budget of {route.name}")
