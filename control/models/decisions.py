from django.db import models

from control.models.cards import TaskCard
from control.models.fan_ins import FanIn
from control.models.missions import Mission


class Decision(models.Model):
    """One of the captain's. Its file is an export of `record`."""

    mission = models.ForeignKey(Mission, models.CASCADE, related_name="decisions")
    number = models.IntegerField()
    card = models.ForeignKey(TaskCard, models.SET_NULL, related_name="decisions", null=True)
    fan_in = models.ForeignKey(FanIn, models.SET_NULL, related_name="decisions", null=True)
    made_at = models.DateTimeField()
    stop_reason = models.CharField(max_length=64)
    source = models.CharField(max_length=64)
    summary = models.TextField()
    record = models.JSONField(default=dict)

    class Meta:
        ordering = ["mission_id", "number"]
        constraints = [models.UniqueConstraint(fields=["mission", "number"], name="one_decision_per_number")]

    def __str__(self) -> str:
        return f"decision {self.number} of mission {self.mission_id}"
