from datetime import datetime, timedelta
from typing import Self

from django.db import models
from django.db.models.functions import Now

MINUTE = timedelta(minutes=1)


class RequestPlaceQuerySet(models.QuerySet["RequestPlace"]):
    def alive(self, now: datetime | Now) -> Self:
        """Those that wait or are held, and whose lease has not run out."""
        return self.filter(alive_until__gt=now)

    def in_the_minute(self, now: datetime | Now) -> Self:
        return self.filter(counts_until__gt=now)

    def spent(self, now: datetime | Now) -> Self:
        return self.filter(alive_until__lte=now, counts_until__lte=now)


class RequestPlace(models.Model):
    """One request to a paced route's model: its turn in the line, then its place, and then its share of the minute."""

    key = models.CharField(max_length=32, primary_key=True)
    route = models.CharField(max_length=80)
    asked_at = models.DateTimeField(help_text="The line is in this order.")
    is_held = models.BooleanField(default=False, help_text="It no longer waits.")
    alive_until = models.DateTimeField(help_text="The end of its lease, which its pacer renews.")
    counts_until = models.DateTimeField(help_text="Toward the route's requests a minute.")

    objects = RequestPlaceQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["route", "alive_until"], name="place_alive"),
            models.Index(fields=["route", "counts_until"], name="place_counts"),
        ]

    def __str__(self) -> str:
        return f"A request on {self.route}"
