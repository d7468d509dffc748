from functools import cached_property
from pathlib import Path

from django.db import models
from django.urls import reverse

from control.models.experiments import Experiment
from control.models.fan_ins import FanIn
from control.models.spending import Spender
from runs.agents.run import AgentNote
from runs.experiment.state import Outcome


class Attempt(Spender):
    """Mirrors one record of iterations.jsonl, or the iteration in progress. Its large files stay on disk."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="attempts")
    number = models.BigIntegerField()
    kind = models.CharField(max_length=16, default="iteration")
    worker = models.CharField(max_length=255)
    started_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)
    outcome = models.CharField(max_length=16, choices=[(o.value, o.value) for o in Outcome], blank=True)
    score = models.FloatField(null=True)
    best_so_far = models.FloatField(null=True)
    agent_exit = models.BigIntegerField(null=True)
    agent_killed_by_budget = models.BooleanField(default=False)
    diff_lines = models.BigIntegerField(default=0)
    notes = models.TextField(blank=True)
    summary = models.TextField(blank=True)
    commit = models.TextField(blank=True)
    failure = models.CharField(max_length=16, blank=True, help_text="The provider's, not the agent's.")
    samples = models.JSONField(default=list)
    evidence = models.JSONField(default=dict, help_text="What the decision rested on.")
    fan_in = models.ForeignKey(FanIn, models.SET_NULL, related_name="attempts", null=True)
    lane = models.CharField(max_length=100, blank=True)

    class Meta:
        ordering = ["experiment_id", "number"]
        constraints = [models.UniqueConstraint(fields=["experiment", "number"], name="one_attempt_per_number")]

    def __str__(self) -> str:
        return f"{self.experiment} #{self.number}"

    def get_absolute_url(self) -> str:
        return reverse("attempt", args=[self.pk])

    @property
    def folder(self) -> Path:
        return self.experiment.folder.iteration(self.number)

    @property
    def state(self) -> str:
        """Its outcome or, until it has one, whether a runner is at work on it."""
        in_hand = self.experiment.is_running and self.experiment.iter_in_progress == self.number
        return self.outcome or ("running" if in_hand else "unfinished")

    @property
    def seconds(self) -> float | None:
        return (self.ended_at - self.started_at).total_seconds() if self.ended_at else None

    @cached_property
    def agent_note(self) -> AgentNote | None:
        return AgentNote.beside(self.folder)

    def files(self) -> dict[str, Path]:
        """Its artifacts by name: plain files directly in its folder, and never a link out of it."""
        paths = () if self.folder.is_symlink() else sorted(self.folder.glob("*"))
        return {path.name: path for path in paths if path.is_file() and not path.is_symlink()}
