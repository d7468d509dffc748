from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone

REMEMBERED_FOR = timedelta(days=30)


class Submission(models.Model):
    """A form that has created something, or is doing so. Of what was posted, only a keyed hash is stored."""

    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now, db_index=True)
    is_done = models.BooleanField(default=False)
    location = models.TextField(blank=True, help_text="The page that its answer led to.")

    def __str__(self) -> str:
        return f"submission {self.pk}"

    @classmethod
    def forget_old(cls, now: datetime) -> None:
        cls.objects.filter(created_at__lt=now - REMEMBERED_FOR).delete()
