from dataclasses import asdict, dataclass
from typing import Self

from django.db import models
from django.db.models import Q

from control.models.cards import TaskCard
from control.models.constraints import one_of
from control.models.missions import Mission


class QuestionKind(models.TextChoices):
    EXHAUSTED = "exhausted"
    BLOCKED = "blocked"
    NOTHING_TO_DO = "nothing_to_do"
    BASE_RED = "base_red"
    STOPPED = "stopped"
    MACHINE = "machine"
    UNCLEAR = "unclear"
    IMPOSSIBLE = "impossible"
    CHOOSE = "choose"
    GUARDRAILS = "guardrails"
    LANDING = "landing"
    ROUTE = "route"
    BUDGET = "budget"
    DEADLINE = "deadline"
    UNMETERED = "unmetered"
    CHECKS = "checks"


# The kinds that a corrected gate or setup may settle.
ABOUT_THE_CHECKS = (QuestionKind.CHECKS, QuestionKind.MACHINE, QuestionKind.BASE_RED)


@dataclass(frozen=True)
class Subject:
    """What a question is about, beyond its card. At most one of these is set."""

    lane: str = ""
    role: str = ""
    route: str = ""
    commit: str = ""

    @property
    def label(self) -> str:
        """The subject as one text, which the API shows."""
        if self.route:
            return f"route:{self.route}"
        if self.role:
            return f"role:{self.role}"
        return self.lane or self.commit

    def columns(self) -> dict[str, str]:
        return {**asdict(self), "subject": self.label}


class QuestionQuerySet(models.QuerySet["Question"]):
    def unanswered(self) -> Self:
        return self.filter(is_open=True, choice="")


class Question(models.Model):
    """Something that only a person can decide."""

    mission = models.ForeignKey(Mission, models.CASCADE, related_name="questions")
    card = models.ForeignKey(TaskCard, models.CASCADE, related_name="questions", null=True)
    attempt = models.ForeignKey("Attempt", models.SET_NULL, related_name="questions", null=True)
    kind = models.CharField(max_length=32, choices=QuestionKind)
    subject = models.TextField(blank=True, help_text="The lane, role, route or commit that it is about.")
    lane = models.CharField(max_length=100, blank=True, help_text="The one that fell short.")
    role = models.CharField(max_length=80, blank=True, help_text="The one whose own agent is switched off.")
    route = models.CharField(max_length=80, blank=True, help_text="The one that is switched off.")
    commit = models.TextField(blank=True, help_text="The one that is to land.")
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
        constraints = [
            one_of("question_kind_is_known", "kind", QuestionKind),
            models.CheckConstraint(condition=Q(commit="") | Q(kind="landing"), name="only_a_landing_names_a_commit"),
            models.CheckConstraint(
                condition=Q(role="", route="") | Q(kind="route"), name="only_an_outage_names_a_role_or_route"
            ),
        ]

    def __str__(self) -> str:
        return f"question {self.pk} of mission {self.mission_id}"

    @property
    def is_about_the_checks(self) -> bool:
        return self.kind in ABOUT_THE_CHECKS

    @property
    def about(self) -> Subject:
        return Subject(lane=self.lane, role=self.role, route=self.route, commit=self.commit)
