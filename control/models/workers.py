from datetime import datetime, timedelta
from typing import TypeAlias

from django.db import models
from django.utils import timezone

from control.models.constraints import one_of
from runs.durations import duration_from_environment


def lease() -> float:
    """Seconds of silence after which a worker, or a runner, is given up."""
    return duration_from_environment("PAWL_LEASE", "20s")


class WorkerMode(models.TextChoices):
    OPEN = "open"
    HOLD = "hold"  # starts nothing
    DRAIN = "drain"  # starts nothing, and exits when it is idle


class Worker(models.Model):
    """A machine that runs attempts."""

    Mode: TypeAlias = WorkerMode

    name = models.CharField(max_length=100, unique=True)
    is_built_in = models.BooleanField(default=False, help_text="Part of a server, and so beside its repositories.")
    home = models.CharField(max_length=64, help_text="Tells one PAWL_HOME from another.")
    width = models.PositiveIntegerField(help_text="How many runners it has at once.")
    labels = models.JSONField(default=list)
    mode = models.CharField(max_length=8, choices=Mode, default=Mode.OPEN)
    floor_gb = models.FloatField(default=0.2, help_text="Below this much free disk, it starts nothing.")
    gap = models.FloatField(default=0, help_text="Seconds between starts.")

    beat_at = models.DateTimeField(null=True)
    load = models.FloatField(default=0)
    free_gb = models.FloatField(default=0)
    is_short_of_disk = models.BooleanField(default=False)
    stalls = models.JSONField(default=dict, blank=True, help_text="Why each of its stalled loops has, by task.")
    dealt_at = models.DateTimeField(null=True)

    class Meta:
        ordering = ["name"]
        constraints = [one_of("worker_mode_is_known", "mode", WorkerMode)]

    def __str__(self) -> str:
        return self.name

    def is_up(self, now: datetime) -> bool:
        return self.beat_at is not None and now - self.beat_at < timedelta(seconds=lease())

    @property
    def stalled_tasks(self) -> dict[str, str]:
        """What it last said. One that is down says nothing."""
        return self.stalls if self.is_up(timezone.now()) else {}

    @property
    def status(self) -> str:
        if not self.is_up(timezone.now()):
            return "down"
        if self.mode != self.Mode.OPEN:
            return "held" if self.mode == self.Mode.HOLD else "draining"
        return "low_disk" if self.is_short_of_disk else "up"
