from django.db import models

from control.models.attempts import Attempt
from control.models.cards import TaskCard


class Review(models.Model):
    """What a person said of one change, and how that reached the agent."""

    class Effect(models.TextChoices):
        APPROVAL = "approval", "approved it"
        REWORK = "rework", "sent it back for rework"
        GUIDANCE = "guidance", "sent guidance"
        NEW_CARD = "new_card", "asked for a new card"

    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="reviews", null=True)
    card = models.ForeignKey(TaskCard, models.CASCADE, related_name="reviews", null=True)
    commit = models.TextField(blank=True, help_text="The one that was shown.")
    author = models.CharField(max_length=150)
    created_at = models.DateTimeField(auto_now_add=True)
    text = models.TextField(blank=True)
    comments = models.JSONField(default=list, help_text="On lines.")
    effect = models.CharField(max_length=16, choices=Effect)
    new_card = models.ForeignKey(TaskCard, models.SET_NULL, related_name="+", null=True)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"review {self.pk} by {self.author}"
