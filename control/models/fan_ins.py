from django.db import models

from control.models.cards import TaskCard
from control.models.constraints import belongs_to_one_run
from control.models.experiments import Experiment
from control.models.missions import Mission


class FanIn(models.Model):
    """Where work that ran side by side meets: a round of an experiment, or the lanes of a card."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="fan_ins", null=True)
    mission = models.ForeignKey(Mission, models.CASCADE, related_name="fan_ins", null=True)
    card = models.ForeignKey(TaskCard, models.CASCADE, related_name="fan_ins", null=True)
    number = models.BigIntegerField()
    completed = models.IntegerField(default=0)
    failed = models.IntegerField(default=0)
    cancelled = models.IntegerField(default=0)
    lanes = models.JSONField(default=list, help_text="How each lane ended.")
    summary = models.TextField(blank=True)
    collapsed_at = models.DateTimeField(null=True, help_text="Empty while lanes are at work.")

    class Meta:
        ordering = ["id"]
        verbose_name = "fan-in"
        constraints = [
            models.UniqueConstraint(fields=["experiment", "number"], name="one_fan_in_per_round"),
            belongs_to_one_run("fan_in_has_one_run"),
        ]

    def __str__(self) -> str:
        return f"fan-in {self.number} of {self.experiment or self.card}"
