from django.db import models

from control.models.experiments import Experiment


class Command(models.Model):
    """Something asked of an experiment whose worker is elsewhere, or has no room yet. It goes once it is obeyed."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="commands")
    action = models.CharField(max_length=16)
    arguments = models.JSONField(default=dict)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"{self.action} experiment {self.experiment_id}"
