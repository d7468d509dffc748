from django.db import models

from control.models.experiments import Experiment


class Event(models.Model):
    """Mirrors one line of events.jsonl."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="events", db_index=False)
    seq = models.BigIntegerField()
    ts = models.DateTimeField()
    kind = models.TextField()
    iter = models.BigIntegerField(null=True)
    step = models.TextField(blank=True)
    message = models.TextField(blank=True)

    class Meta:
        ordering = ["experiment_id", "seq"]
        constraints = [models.UniqueConstraint(fields=["experiment", "seq"], name="one_event_per_seq")]
        indexes = [
            models.Index(fields=["experiment", "iter", "seq"], name="events_of_an_attempt"),
            models.Index(fields=["experiment", "kind", "seq"], name="events_of_a_kind"),
        ]

    def __str__(self) -> str:
        return f"{self.seq} {self.step or self.kind}"
