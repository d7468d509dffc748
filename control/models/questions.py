from typing import Self

from django.db import models

from control.models.cards import TaskCard
from control.models.missions import Mission


class QuestionQuerySet(models.QuerySet["Question"]):
    def unanswered(self) -> Self:
        return self.filter(is_open=True, choice="")


class Question(models.Model):
    """Something that only a person can decide."""

    mission = models.ForeignKey(Mission, models.CASCADE, related_name="questions")
    card = models.ForeignKey(TaskCard, models.CASCADE, related_name="questions", null=True)
    attempt = models.ForeignKey("Attempt", models.SET_NULL, related_name="questions", null=True)
    kind = models.CharField(max_length=32)
    subject = models.TextField(blank=True, help_text="The lane, role, route or commit that it is about.")
    text = models.TextField()
    choices = models.JSONField(default=list)
    asked_at = models.DateTimeField(auto_now_add=True)
    is_open = models.BooleanField(default=True, db_index=True, help_text="Until acted on, or withdrawn.")

    choice = models.CharField(max_length=100, blank=True)
    answer = models.TextField(blank=True)
    answered_by = models.CharField(max_length=150, blank=True)
    answered_at = models.DateTimeField(null=True)

    objects = QuestionQuerySet.as_manager()

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return f"question {self.pk} of mission {self.mission_id}"
