"""Telling the team that a worker needs them."""

from datetime import datetime

from control.models import Experiment, Mission, Notice, Worker
from control.notifications.outbox import announce


def announce_short_disk(worker: Worker, now: datetime) -> None:
    """Say that the worker has fallen below its floor. At most once a day, since its free space may hover there."""
    announce(
        f"worker:{worker.pk}:disk:{now:%Y-%m-%d}",
        Notice.Kind.NEEDS_YOU,
        f"The worker {worker} is short of disk",
        f"It has {worker.free_gb:.1f} GB, and starts nothing.",
        "/fleet/",
    )


def announce_wait(run: Mission | Experiment, words: str, now: datetime) -> None:
    """Say that a run waits for a worker that may never come. At most once a day for each run."""
    announce(
        f"{run._meta.model_name}:{run.pk}:queued:{now:%Y-%m-%d}",
        Notice.Kind.NEEDS_YOU,
        f"{str(run)[:150]} waits for a worker",
        f"It waits for {words}.",
        run.get_absolute_url(),
    )
