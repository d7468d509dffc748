"""A worker's row, and the beat that keeps its lease."""

import logging
import os
import re
import shutil
import socket
from uuid import uuid4

from django.db import transaction
from django.utils import timezone

from control.fleet.stalls import watch
from control.models import Worker
from control.notifications.workers import announce_short_disk
from runs.errors import ConflictError, PawlError
from runs.files.atomic import write_atomic
from runs.home import pawl_home

logger = logging.getLogger(__name__)
_WIDTH = 4
_BUILT_IN_WIDTH = 64  # on one machine, each run's own limits are what people reach for first


def join(name: str | None, *, is_built_in: bool, width: int | None = None, labels: list[str] | None = None) -> Worker:
    """Make or take over this PAWL_HOME's worker row. The caller holds its worker lock.

    Settings that aren't given stay as the Fleet page left them.
    """
    if name is not None and not re.fullmatch(r"[\w.-]{1,90}", name, re.ASCII):
        raise PawlError(f"--name: {name!r} can't name a worker. Use up to 90 of A-Z a-z 0-9 _ . -")
    home = _home()
    with transaction.atomic():
        for wanted in _names_to_try(name, home):
            first = {"home": home, "width": _BUILT_IN_WIDTH if is_built_in else _WIDTH}
            worker, _ = Worker.objects.select_for_update().get_or_create(name=wanted, defaults=first)
            if worker.home == home or (name and not worker.is_up(timezone.now())):
                break
        else:
            raise ConflictError(f"--name: a worker called {name} is up already, elsewhere. Choose another name.")
        worker.home = home
        worker.is_built_in = is_built_in
        if width is not None:
            worker.width = width
        if labels is not None:
            worker.labels = labels
        if worker.mode == Worker.Mode.DRAIN:
            worker.mode = Worker.Mode.OPEN
        worker.save()
    beat(worker.name)
    return worker


def beat(name: str) -> None:
    """Renew the worker's lease, and note its load, its stalled loops and whether it is short of disk."""
    row = Worker.objects.filter(name=name)
    now = timezone.now()
    free = shutil.disk_usage(pawl_home()).free / 2**30
    stalls = {stall.task.value: str(stall) for stall in watch.stalls()}
    fresh = {"beat_at": now, "load": os.getloadavg()[0], "free_gb": free, "stalls": stalls}
    if row.filter(is_short_of_disk=False, floor_gb__lte=free).update(**fresh):
        return
    with transaction.atomic():
        row.update(**fresh)
        if row.filter(is_short_of_disk=False, floor_gb__gt=free).update(is_short_of_disk=True):
            logger.warning(
                "The worker %s has %.1f GB of disk left, which is below its floor. It starts nothing.", name, free
            )
            announce_short_disk(row.get(), now)
        elif row.filter(is_short_of_disk=True, floor_gb__lte=free).update(is_short_of_disk=False):
            logger.warning("The worker %s has %.1f GB of disk, and starts work again.", name, free)


def _names_to_try(given: str | None, home: str) -> list[str]:
    if given:
        return [given]
    if own := Worker.objects.filter(home=home).order_by("-beat_at").first():
        return [own.name]
    host = socket.gethostname()[:90]
    return [host, f"{host}-{home[:6]}"]


def _home() -> str:
    path = pawl_home() / "worker_id"
    if not path.exists():
        write_atomic(path, uuid4().hex)
    return path.read_text()
