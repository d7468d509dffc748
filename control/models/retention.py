from django.db import models


class Retention(models.Model):
    """How many days each kind of leftover is kept; null is for ever. There is one row."""

    artifact_days = models.PositiveIntegerField(null=True, blank=True)
    ref_days = models.PositiveIntegerField(null=True, blank=True)
    checkout_days = models.PositiveIntegerField(null=True, blank=True, default=14)
    swept_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name_plural = "retention"

    def __str__(self) -> str:
        return "retention"

    @classmethod
    def current(cls) -> "Retention":
        return cls.objects.get_or_create(pk=1)[0]
