from datetime import datetime
from functools import cached_property
from typing import Self

from django.db import models
from django.db.models import F
from django.urls import reverse

from control.models.deliverable import Deliverable
from control.models.projects import Project
from runs.card.settings.definition import Definition


class MissionStatus(models.TextChoices):
    PLANNING = "planning"
    ACTIVE = "active"
    WAITING = "waiting"
    PAUSED = "paused"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


LIVE = (MissionStatus.PLANNING, MissionStatus.ACTIVE, MissionStatus.WAITING)
ENDED = (MissionStatus.COMPLETED, MissionStatus.FAILED, MissionStatus.CANCELLED)


class MissionQuerySet(models.QuerySet["Mission"]):
    def due(self, now: datetime) -> Self:
        return self.filter(wake_at__lte=now)

    def touch(self, *, wake_at: datetime | None = None) -> None:
        """Tell the pages, and perhaps the captain, that something has changed."""
        self.update(revision=F("revision") + 1, **({"wake_at": wake_at} if wake_at else {}))


class Mission(Deliverable):
    project = models.ForeignKey(Project, models.CASCADE, related_name="missions")
    title = models.CharField(max_length=300)
    source = models.TextField(help_text="The TOML as it was submitted.")
    settings = models.TextField(help_text="The definition without its cards, as JSON.")
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True)

    status = models.CharField(max_length=16, choices=MissionStatus, default=MissionStatus.ACTIVE)
    status_message = models.TextField(blank=True)
    next_step = models.CharField(max_length=32, default="advance")
    course = models.TextField(default="{}", help_text="What the captain remembers of the whole mission, as JSON.")
    advances = models.IntegerField(default=0, help_text="Decisions that a person has allowed, and are yet to be made.")
    epoch = models.IntegerField(default=1)
    base_commit = models.CharField(max_length=64)
    remote = models.TextField(blank=True, help_text="What carries its commits between machines, if anything does.")
    tip = models.CharField(max_length=64)
    wake_at = models.DateTimeField(null=True, db_index=True, help_text="When the captain next looks at it.")
    revision = models.BigIntegerField(default=0)

    objects = MissionQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return f"{self.title} (mission {self.pk})"

    def get_absolute_url(self) -> str:
        return reverse("mission", args=[self.pk])

    @property
    def branch(self) -> str:
        return f"pawl/mission-{self.pk}"

    @cached_property
    def definition(self) -> Definition:
        return Definition.model_validate_json(self.settings)

    @property
    def is_live(self) -> bool:
        return self.status in LIVE

    @property
    def has_ended(self) -> bool:
        return self.status in ENDED

    @property
    def was_cancelled(self) -> bool:
        """As a whole, and so for good."""
        return self.epoch > 1

    @property
    def awaits_plan_approval(self) -> bool:
        return self.next_step == "await_longway_approval"
