from typing import Any

from django.db import models
from django.db.models import Q

from control.models.experiments import Experiment
from control.models.missions import Mission
from runs.attempt.events import LoggedEvent
from runs.files.text import printable


class Event(models.Model):
    """Mirrors one line of an events.jsonl: an experiment's, or that of an attempt at a mission's card."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="events", null=True, db_index=False)
    mission = models.ForeignKey(Mission, models.CASCADE, related_name="events", null=True, db_index=False)
    seq = models.BigIntegerField()
    ts = models.DateTimeField()
    kind = models.TextField()
    iter = models.BigIntegerField(null=True, help_text="The number of its attempt.")
    step = models.TextField(blank=True)
    message = models.TextField(blank=True)

    class Meta:
        ordering = ["experiment_id", "seq"]
        constraints = [
            models.UniqueConstraint(fields=["experiment", "seq"], name="one_event_per_seq"),
            models.UniqueConstraint(fields=["mission", "seq"], name="one_event_per_missions_seq"),
            models.CheckConstraint(
                condition=Q(experiment__isnull=True) ^ Q(mission__isnull=True), name="event_has_one_run"
            ),
        ]
        indexes = [
            models.Index(fields=["experiment", "iter", "seq"], name="events_of_an_attempt"),
            models.Index(fields=["experiment", "kind", "seq"], name="events_of_a_kind"),
            models.Index(
                fields=["mission", "iter", "seq"], condition=Q(mission__isnull=False), name="events_of_a_cards_attempt"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.seq} {self.step or self.kind}"

    @staticmethod
    def columns(event: LoggedEvent) -> dict[str, Any]:
        """The columns that a line of the file fills."""
        return {
            "seq": event.seq,
            "ts": event.ts,
            "iter": event.iter,
            "kind": printable(event.kind),
            "step": printable(event.step or ""),
            "message": printable(event.message),
        }
