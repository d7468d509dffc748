from django.db import models

from control.models.constraints import one_of
from control.models.experiments import Experiment


class CommandAction(models.TextChoices):
    START = "start"
    PAUSE = "pause"
    UNPAUSE = "unpause"
    STOP = "stop"
    TELL = "tell"
    VERIFY = "verify"
    WATCH = "watch"
    RETEST = "retest"
    BUILD_ON = "build-on"
    UPDATE = "update"
    NOTES = "notes"
    WRITE = "write"  # only brings files


class Command(models.Model):
    """Something asked of an experiment whose worker is elsewhere, or has no room yet. It goes once it is obeyed."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="commands")
    action = models.CharField(max_length=16, choices=CommandAction)
    arguments = models.JSONField(default=dict)

    class Meta:
        ordering = ["id"]
        constraints = [one_of("command_action_is_known", "action", CommandAction)]

    def __str__(self) -> str:
        return f"{self.action} experiment {self.experiment_id}"
