"""A worker's row, and the beat that keeps its lease."""

import logging
import os
import re
import shutil
import socket
from threading import Event
from uuid import uuid4

from django.db import transaction
from django.utils import timezone

from control.fleet import loops
from control.models import Worker
from control.models.workers import lease
from runs.errors import ConflictError, PawlError
from runs.files.atomic import write_atomic
from runs.home import pawl_home

logger = logging.getLogger(__name__)
_WIDTH = 4
_BUILT_IN_WIDTH = 64  # on one machine, each run's own limits are what people reach for first


def join(name: str | None, *, is_built_in: bool, width: int | None = None, labels: list[str] | None = None) -> Worker:
    """The caller holds this PAWL_HOME's worker lock. Settings that aren't given stay as the Fleet page left them."""
    if name is not None and not re.fullmatch(r"[\w.-]{1,90}", name, re.ASCII):
        raise PawlError(f"--name: {name!r} can't name a worker. Use up to 90 of A-Z a-z 0-9 _ . -")
    home, host = _home(), socket.gethostname()[:90]
    with transaction.atomic():
        own = Worker.objects.filter(home=home).order_by("-beat_at").first()
        for wanted in [name] if name else [own.name] if own else [host, f"{host}-{home[:6]}"]:
            first = {"home": home, "width": _BUILT_IN_WIDTH if is_built_in else _WIDTH}
            worker, _ = Worker.objects.select_for_update().get_or_create(name=wanted, defaults=first)
            if worker.home == home or (name and not worker.is_up(timezone.now())):
                break
        else:
            raise ConflictError(f"--name: a worker called {name} is up already, elsewhere. Choose another name.")
        worker.home, worker.is_built_in = home, is_built_in
        worker.width = worker.width if width is None else width
        worker.labels = worker.labels if labels is None else labels
        worker.mode = Worker.Mode.OPEN if worker.mode == Worker.Mode.DRAIN else worker.mode
        worker.save()
    beat(worker.name)
    return worker


def beat(name: str) -> None:
    row, free = Worker.objects.filter(name=name), shutil.disk_usage(pawl_home()).free / 2**30
    fresh = {"beat_at": timezone.now(), "load": os.getloadavg()[0], "free_gb": free}
    if row.filter(is_short_of_disk=False, floor_gb__lte=free).update(**fresh):
        return
    if row.filter(is_short_of_disk=False, floor_gb__gt=free).update(is_short_of_disk=True):
        logger.warning(
            "The worker %s has %.1f GB of disk left, which is below its floor. It starts nothing.", name, free
        )
    elif row.filter(is_short_of_disk=True, floor_gb__lte=free).update(is_short_of_disk=False):
        logger.warning("The worker %s has %.1f GB of disk, and starts work again.", name, free)
    row.update(**fresh)


def keep_beating(name: str, stopped: Event) -> None:
    """On a timer of its own, so that a busy worker isn't taken for a dead one."""
    loops.repeat_beside("beat", lambda: beat(name), min(lease() / 5, 3), stopped, after_a_fault=0)


def _home() -> str:
    path = pawl_home() / "worker_id"
    if not path.exists():
        write_atomic(path, uuid4().hex)
    return path.read_text()
