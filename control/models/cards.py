from functools import cached_property
from typing import Self

from django.db import models
from django.urls import reverse

from control.models.missions import ENDED, Mission
from runs.card.settings.spec import CardSpec


class CardState(models.TextChoices):
    PROPOSED = "proposed"
    WAITING = "waiting"
    READY = "ready"
    WORKING = "working"
    REVIEW = "review"
    LANDING = "landing"
    DONE = "done"
    BLOCKED = "blocked"
    FAILED = "failed"
    REJECTED = "rejected"
    CANCELLED = "cancelled"


ABANDONED = frozenset((CardState.FAILED, CardState.REJECTED, CardState.CANCELLED))
SETTLED = ABANDONED | {CardState.DONE}


class Origin(models.TextChoices):
    PERSON = "person"
    PLAN = "plan"
    FOLLOW_UP = "follow_up", "follow-up"


class CardQuerySet(models.QuerySet["TaskCard"]):
    def undecided_follow_ups(self) -> Self:
        return self.filter(state=CardState.PROPOSED, origin=Origin.FOLLOW_UP).exclude(mission__status__in=ENDED)


class TaskCard(models.Model):
    mission = models.ForeignKey(Mission, models.CASCADE, related_name="cards")
    key = models.CharField(max_length=80)
    title = models.CharField(max_length=300)
    needs = models.TextField(blank=True, help_text="Keys, with spaces between them.")
    written = models.TextField(help_text="The whole card, as JSON.")
    position = models.IntegerField(default=0)
    state = models.CharField(max_length=16, choices=CardState, default=CardState.WAITING, db_index=True)
    progress = models.TextField(blank=True, help_text="What the captain remembers of it, as JSON.")

    origin = models.CharField(max_length=16, choices=Origin, default=Origin.PERSON)
    proposed_by = models.ForeignKey("Attempt", models.SET_NULL, related_name="proposals", null=True)
    depth = models.IntegerField(default=0, help_text="How many follow-ups lie between it and the plan.")
    assessed = models.JSONField(default=dict)
    taken_up = models.BooleanField(default=True, help_text="False for a follow-up until the captain has it in hand.")
    decided_by = models.CharField(max_length=150, blank=True)
    decided_at = models.DateTimeField(null=True)
    reason = models.TextField(blank=True)
    commit = models.CharField(max_length=64, blank=True, help_text="The one that landed.")

    objects = CardQuerySet.as_manager()

    class Meta:
        ordering = ["mission_id", "position", "id"]
        constraints = [models.UniqueConstraint(fields=["mission", "key"], name="one_card_per_key")]

    def __str__(self) -> str:
        return f"{self.key} of mission {self.mission_id}"

    def get_absolute_url(self) -> str:
        return reverse("card", args=[self.pk])

    @staticmethod
    def columns(spec: CardSpec) -> dict[str, str]:
        written = spec.model_dump_json(exclude_defaults=True)
        return {"key": spec.key, "title": spec.title, "needs": " ".join(spec.needs), "written": written}

    @cached_property
    def spec(self) -> CardSpec:
        return CardSpec.model_validate_json(self.written)

    @property
    def is_settled(self) -> bool:
        return self.state in SETTLED
