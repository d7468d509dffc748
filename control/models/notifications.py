"""The outbox: what there is to tell, where it goes, and how far each message has got."""

from datetime import datetime
from typing import Self

from django.db import models


class Notice(models.Model):
    class Kind(models.TextChoices):
        NEEDS_YOU = "needs_you", "Something needs a person"
        ENDED = "ended", "A run ends"
        FAILED = "failed", "A run fails or crashes"
        BUDGET = "budget", "A budget runs out"
        DIGEST = "digest", "The daily digest is due"

    key = models.TextField(unique=True, help_text="Names the happening, so that it is told once.")
    kind = models.CharField(max_length=16, choices=Kind)
    title = models.TextField()
    body = models.TextField(blank=True)
    path = models.TextField(help_text="The page that it links back to.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.title


# What a new destination is told of unless somebody chooses.
USUAL_KINDS: list[Notice.Kind] = [kind for kind in Notice.Kind if kind != Notice.Kind.DIGEST]
USUAL_DIGEST_AT = "07:00 UTC"


class Destination(models.Model):
    name = models.CharField(max_length=100, unique=True)
    url = models.TextField(help_text="An Apprise URL. It is a secret, and is never shown again.")
    kinds = models.JSONField(default=list)
    digest_at = models.CharField(max_length=100, default=USUAL_DIGEST_AT, help_text="A time of day, and its zone.")
    digested_until = models.DateTimeField(null=True, blank=True, help_text="Where its next digest begins.")
    created_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.name

    @property
    def masked_url(self) -> str:
        """Only the scheme: one service keeps its secret in the host, another in the path or the query."""
        return f"{self.url.partition('://')[0]}://…"


class DeliveryQuerySet(models.QuerySet["Delivery"]):
    def due(self, now: datetime) -> Self:
        return self.filter(state=Delivery.State.PENDING, due_at__lte=now)


class Delivery(models.Model):
    class State(models.TextChoices):
        PENDING = "pending"
        SENT = "sent"
        FAILED = "failed"

    notice = models.ForeignKey(Notice, models.CASCADE, related_name="deliveries")
    destination = models.ForeignKey(Destination, models.CASCADE, related_name="deliveries")
    state = models.CharField(max_length=16, choices=State, default=State.PENDING)
    tries = models.IntegerField(default=0)
    due_at = models.DateTimeField(help_text="When it is tried next.")
    sent_at = models.DateTimeField(null=True)
    error = models.TextField(blank=True)

    objects = DeliveryQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        verbose_name_plural = "deliveries"
        constraints = [models.UniqueConstraint(fields=["notice", "destination"], name="one_delivery_per_destination")]
        indexes = [models.Index(fields=["state", "due_at"], name="deliveries_due")]

    def __str__(self) -> str:
        return f"{self.notice} to {self.destination}"
