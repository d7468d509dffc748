"""Putting a failed run out of sight, until it fails again."""

from datetime import datetime

from django.db import models
from django.db.models import F, Q

FAILED_STATUSES = ("failed", "crashed")  # a mission has only the first

_HAS_FAILED = Q(status__in=FAILED_STATUSES)
EXPERIMENT_DISMISSED = _HAS_FAILED & Q(dismissed_at__isnull=False)
EXPERIMENT_SHOWS_FAILURE = _HAS_FAILED & Q(dismissed_at=None)
MISSION_DISMISSED = EXPERIMENT_DISMISSED & (Q(ended_at=None) | Q(ended_at__lte=F("dismissed_at")))
MISSION_SHOWS_FAILURE = _HAS_FAILED & (Q(dismissed_at=None) | Q(ended_at__gt=F("dismissed_at")))


class Dismissible(models.Model):
    """A run whose failure a person can dismiss.

    A mission's dismissal counts until the mission next ends. An experiment's is cleared when its files show news.
    """

    dismissed_at = models.DateTimeField(null=True, blank=True, help_text="When its failure was put out of sight.")

    class Meta:
        abstract = True

    @property
    def has_failed(self) -> bool:
        return getattr(self, "status", "") in FAILED_STATUSES

    @property
    def is_dismissed(self) -> bool:
        if not self.has_failed or self.dismissed_at is None:
            return False
        ended_at: datetime | None = getattr(self, "ended_at", None)
        return ended_at is None or ended_at <= self.dismissed_at

    @property
    def can_be_dismissed(self) -> bool:
        return self.has_failed and not self.is_dismissed
