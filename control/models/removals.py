"""What outlasts a removed run: a note of the removal, and what the run spent."""

import hashlib
from contextlib import suppress
from typing import Self

from django.db import models
from django.db.models import Q

from control.models.projects import Project
from control.models.spending import Spender, SpenderQuerySet
from runs.experiment.records.folder import Folder


def config_hash(folder: Folder) -> str:
    """Empty if there is no config to read."""
    with suppress(OSError):
        return hashlib.sha256(folder.config.read_bytes()).hexdigest()
    return ""


class RemovalQuerySet(models.QuerySet["Removal"]):
    def of(self, folder: Folder) -> Self:
        return self.filter(root=str(folder.root), flavor=folder.flavor, name=folder.name)

    def hide(self, folder: Folder) -> bool:
        """Whether the folder is only what a removal left. It counts again once it runs, or its config changes."""
        removal = self.of(folder).order_by("id").last()
        if removal is None:
            return False
        found = config_hash(folder)
        with suppress(OSError):
            if folder.state.stat().st_mtime > removal.removed_at.timestamp():
                return False
        return found in ("", removal.config_hash)


class Removal(models.Model):
    """Written as a run's rows go. It tells workers what to delete, and keeps an experiment from being found again."""

    root = models.TextField(help_text="The repository's path.")
    mission_number = models.BigIntegerField(null=True, help_text="The id that it had, if it was a mission.")
    name = models.CharField(max_length=100, blank=True, help_text="An experiment's.")
    flavor = models.CharField(max_length=16, default="pawl")
    clone = models.TextField(blank=True, help_text="The name of the experiment's clone, if a worker had one.")
    config_hash = models.CharField(max_length=64, blank=True, help_text="Of its config.toml, while that is left.")
    removed_at = models.DateTimeField(auto_now_add=True)

    objects = RemovalQuerySet.as_manager()

    def __str__(self) -> str:
        return f"the removed {self.name or f'mission {self.mission_number}'} of {self.root}"


class RemovedSpendQuerySet(SpenderQuerySet["RemovedSpend"]):
    pass


class RemovedSpend(Spender):
    """What one attempt or inquiry of a removed run cost. It still counts in the totals, and against its route's cap."""

    project = models.ForeignKey(Project, models.SET_NULL, related_name="removed_spend", null=True)
    run_name = models.CharField(max_length=300)
    route = models.CharField(max_length=80, blank=True)
    agent = models.TextField(blank=True, help_text="An experiment's own, which stands for its route on Spend.")
    attempts = models.PositiveSmallIntegerField(default=1, help_text="0 for an inquiry.")
    day = models.DateField(db_index=True, help_text="In UTC.")
    started_at = models.DateTimeField(db_index=True)
    dealt_at = models.DateTimeField(null=True)

    objects = RemovedSpendQuerySet.as_manager()

    class Meta:
        verbose_name_plural = "removed spend"
        indexes = [models.Index(fields=["route", "dealt_at"], condition=~Q(route=""), name="removed_spend_of_a_route")]

    def __str__(self) -> str:
        return f"{self.run_name} on {self.day}"
