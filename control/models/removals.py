"""What outlasts a removed run: a note of the removal, and what the run spent."""

from pathlib import Path

from django.db import models
from django.db.models import Q

from control.models.projects import Project
from control.models.spending import Spender, SpenderQuerySet
from runs.experiment.records.folder import Folder


class Removal(models.Model):
    """Written as a run's rows go. It says which files are still to delete, and keeps an experiment from returning."""

    root = models.TextField(help_text="The repository's path.")
    run_id = models.BigIntegerField(help_text="The id that the run had.")
    is_mission = models.BooleanField(default=False)
    name = models.CharField(max_length=100, blank=True, help_text="An experiment's, while its folder is to be ignored.")
    flavor = models.CharField(max_length=16, default="pawl")
    remote = models.TextField(blank=True, help_text="What carried its commits between machines, if anything did.")
    clone = models.CharField(max_length=40, blank=True, help_text="Names an experiment's clone on its worker.")
    kept_config = models.CharField(max_length=64, blank=True, help_text="The hash of a config.toml that git tracks.")
    removed_at = models.DateTimeField(auto_now_add=True)
    is_complete = models.BooleanField(default=False, help_text="Its files and refs have been deleted.")

    def __str__(self) -> str:
        return f"the removed {'mission' if self.is_mission else 'experiment'} {self.run_id} of {self.root}"

    @property
    def folder(self) -> Folder:
        return Folder(Path(self.root), self.name, self.flavor)


class RemovedSpendQuerySet(SpenderQuerySet["RemovedSpend"]):
    pass


class RemovedSpend(Spender):
    """What one attempt or inquiry of a removed run cost. It still counts in the totals, and against its route's cap."""

    project = models.ForeignKey(Project, models.SET_NULL, related_name="removed_spend", null=True)
    project_path = models.TextField()
    run_name = models.CharField(max_length=300)
    route = models.CharField(max_length=80, blank=True)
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
