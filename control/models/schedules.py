from datetime import datetime
from typing import Self
from zoneinfo import ZoneInfo

from django.db import models

from control.models.constraints import one_of
from control.models.projects import Project
from runs.project.arrivals import Timing


class ScheduleKind(models.TextChoices):
    MISSION = "mission"
    EXPERIMENT = "experiment"
    WATCH = "watch"


class FiringOutcome(models.TextChoices):
    STARTED = "started"
    SKIPPED = "skipped"
    FAILED = "failed"


class ScheduleQuerySet(models.QuerySet["ScheduledWork"]):
    def in_force(self) -> Self:
        """Those that the project file still has."""
        return self.exclude(next_at=None)

    def due(self, now: datetime) -> Self:
        return self.filter(next_at__lte=now).exclude(claimed_until__gt=now)


class ScheduledWork(models.Model):
    """When one thing is started, and how that last went.

    All entries of the project file that start the same thing share a row. So their order doesn't matter, a new
    `cron` keeps the history, and they can't overlap each other.
    """

    project = models.ForeignKey(Project, models.CASCADE, related_name="schedules")
    kind = models.CharField(max_length=16, choices=ScheduleKind)
    name = models.CharField(max_length=300, help_text="The mission's file, or the experiment's name.")
    times = models.JSONField(default=list, help_text="The `cron` and `timezone` of each entry.")
    problem = models.TextField(blank=True, help_text="Why it would fail if it fired now, as far as a glance tells.")
    next_at = models.DateTimeField(null=True, help_text="It moves on only when a firing's outcome is recorded.")
    claimed_until = models.DateTimeField(null=True, help_text="A server is firing it.")
    progress_before = models.TextField(blank=True, help_text="How far its experiment was, as a start was tried.")
    revision = models.BigIntegerField(default=0)

    fired_at = models.DateTimeField(null=True)
    outcome = models.CharField(max_length=16, choices=FiringOutcome, blank=True)
    message = models.TextField(blank=True)
    mission = models.ForeignKey("Mission", models.SET_NULL, related_name="+", null=True, help_text="Its latest.")
    experiment = models.ForeignKey("Experiment", models.SET_NULL, related_name="+", null=True)

    objects = ScheduleQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        verbose_name = "schedule"
        constraints = [
            models.UniqueConstraint(fields=["project", "kind", "name"], name="one_schedule_per_work"),
            one_of("schedule_kind_is_known", "kind", ScheduleKind),
            one_of("schedule_outcome_is_known", "outcome", FiringOutcome, or_blank=True),
        ]

    def __str__(self) -> str:
        return f"schedule {self.pk}: {self.kind} {self.name}"

    def first_time_after(self, moment: datetime) -> datetime | None:
        """None once the project file no longer has it."""
        return min((Timing(**time).next_after(moment) for time in self.times), default=None)

    @property
    def next_in_words(self) -> str:
        """By the clock of its own time zone."""
        if self.next_at is None:
            return ""
        return f"{self.next_at.astimezone(ZoneInfo(self.times[0]['timezone'])):%a %d %b %H:%M %Z}"
