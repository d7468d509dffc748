import json
from datetime import datetime
from functools import cached_property
from typing import Self

from django.db import models, transaction
from django.db.models import F, Max, Q
from django.urls import reverse

from control.models.constraints import one_of
from control.models.deliverable import Deliverable, DeliveryState
from control.models.progress import MissionState, PlanState
from control.models.projects import Project
from runs import stored
from runs.card.settings.definition import Definition
from runs.durations import exact_duration

# The keys of a definition that can be changed while its mission runs.
CORRECTABLE_KEYS = ("gate", "gate_timeout", "setup", "setup_timeout", "teardown", "teardown_timeout")


class MissionStatus(models.TextChoices):
    PLANNING = "planning"
    ACTIVE = "active"
    WAITING = "waiting"
    PAUSED = "paused"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


LIVE = (MissionStatus.PLANNING, MissionStatus.ACTIVE, MissionStatus.WAITING)
ENDED = (MissionStatus.COMPLETED, MissionStatus.FAILED, MissionStatus.CANCELLED)


class PauseCause(models.TextChoices):
    PERSON = "person"
    EXHAUSTED = "exhausted"  # cards in a row have used all their attempts
    ERROR = "error"  # such as a branch that is checked out, or a refused push


class MissionQuerySet(models.QuerySet["Mission"]):
    def due(self, now: datetime) -> Self:
        return self.filter(wake_at__lte=now)

    def awaiting_plan_approval(self) -> Self:
        """Those with a proposed plan. While no planner is at work, as after its failure, people's cards are one."""
        unplanned = self.model.objects.filter(plan_state=PlanState.WANTED).exclude(status__in=ENDED)
        by_hand = unplanned.filter(cards__state="proposed").exclude(attempts__is_open=True)
        return self.filter(Q(plan_state=PlanState.PROPOSED) | Q(pk__in=by_hand.values("pk"))).exclude(status__in=ENDED)

    def unlocked(self) -> Self:
        """Those whose rows nobody has locked just now."""
        with transaction.atomic():
            free = list(self.select_for_update(skip_locked=True, no_key=True).values_list("pk", flat=True))
        return self.filter(pk__in=free)

    def touch(self, *, wake_at: datetime | None = None) -> None:
        """Tell the pages, and perhaps the captain, that something has changed."""
        wake = {"wake_at": wake_at} if wake_at else {}
        self.update(revision=F("revision") + 1, **wake)


class Mission(Deliverable):
    project = models.ForeignKey(Project, models.CASCADE, related_name="missions")
    title = models.CharField(max_length=300)
    source = models.TextField(help_text="The TOML as it was submitted.")
    settings = models.TextField(help_text="The definition without its cards, as JSON.")
    created_by = models.CharField(max_length=150)
    created_at = models.DateTimeField(auto_now_add=True)
    ended_at = models.DateTimeField(null=True)

    status = models.CharField(max_length=16, choices=MissionStatus, default=MissionStatus.ACTIVE)
    status_message = models.TextField(blank=True)
    pause_cause = models.CharField(max_length=16, choices=PauseCause, blank=True)
    was_cancelled = models.BooleanField(default=False, help_text="As a whole, and so for good.")
    plan_state = models.CharField(max_length=16, choices=PlanState, default=PlanState.APPROVED)
    next_step = models.CharField(max_length=32, default="advance")
    course = models.TextField(default="{}", help_text="What the captain remembers of the whole mission, as JSON.")
    advances = models.IntegerField(default=0, help_text="Decisions that a person has allowed, and are yet to be made.")
    epoch = models.IntegerField(default=1)
    base_commit = models.CharField(max_length=64)
    remote = models.TextField(blank=True, help_text="What carries its commits between machines, if anything does.")
    tip = models.CharField(max_length=64)
    wake_at = models.DateTimeField(null=True, db_index=True, help_text="When the captain next looks at it.")
    warnings = models.JSONField(default=list, blank=True, help_text="What its canary and its attempts have warned of.")
    revision = models.BigIntegerField(default=0)
    mends = models.OneToOneField(
        "Experiment",
        models.SET_NULL,
        related_name="mending",
        null=True,
        blank=True,
        help_text="The experiment whose pull request's follow-ups it holds.",
    )
    borrowed_branch = models.TextField(blank=True, help_text="That experiment's, on which its cards land.")

    objects = MissionQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        constraints = [
            one_of("mission_status_is_known", "status", MissionStatus),
            one_of("mission_pause_cause_is_known", "pause_cause", PauseCause, or_blank=True),
            one_of("mission_plan_state_is_known", "plan_state", PlanState),
            one_of("mission_delivery_state_is_known", "delivery_state", DeliveryState),
            models.CheckConstraint(
                condition=Q(pause_cause="") | Q(status="paused"), name="only_a_paused_mission_has_a_cause"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.title} (mission {self.pk})"

    def get_absolute_url(self) -> str:
        return reverse("mission", args=[self.pk])

    @property
    def branch(self) -> str:
        return self.borrowed_branch or f"pawl/mission-{self.pk}"

    @cached_property
    def definition(self) -> Definition:
        return stored.from_stored(Definition, json.loads(self.settings))

    def store_definition(self, definition: Definition) -> None:
        """Set the columns that hold the definition. Its cards have rows of their own."""
        self.settings = stored.to_stored_text(definition, exclude={"cards"})
        self.wants_pull_request = definition.pull_request
        self.__dict__.pop("definition", None)  # the cached one

    @property
    def checks(self) -> dict[str, str]:
        """Today's gate, setup and teardown with their time limits, as a person would write them."""
        values = {key: getattr(self.definition, key) for key in CORRECTABLE_KEYS}
        return {key: value if isinstance(value, str) else exact_duration(value) for key, value in values.items()}

    def load_state(self) -> MissionState:
        """A copy of what the captain remembers of the whole mission."""
        return MissionState.parse(self.course)

    def store_state(self, state: MissionState) -> None:
        """Set the columns that hold the state. The caller saves the row."""
        self.course = state.model_dump_json()
        self.plan_state = state.plan

    def note_moved_branch(self, tip: str) -> None:
        """Record a tip that no card has landed. The caller saves the row."""
        state = self.load_state()
        state.former_tips.append(self.tip)
        self.store_state(state)
        self.tip = tip

    def set_status(self, status: str, message: str = "", *, pause_cause: str = "") -> None:
        """Change the status together with what explains it. The caller saves the row."""
        self.status = status
        self.status_message = message
        self.pause_cause = pause_cause

    def reopen_if_ended(self) -> None:
        """Let it go on, since it has new work. The caller saves the row."""
        if self.has_ended:
            self.set_status(MissionStatus.ACTIVE)
            self.ended_at = None

    def last_position(self) -> int:
        """That of its last card, or 0 if it has none."""
        return int(self.cards.aggregate(last=Max("position", default=0))["last"])

    @property
    def deadline(self) -> datetime | None:
        """When its spending ends, with any extension."""
        return self.load_state().deadline

    @property
    def is_live(self) -> bool:
        return self.status in LIVE

    @property
    def has_ended(self) -> bool:
        return self.status in ENDED

    @property
    def awaits_plan_approval(self) -> bool:
        if self.plan_state == PlanState.WANTED:
            return Mission.objects.awaiting_plan_approval().filter(pk=self.pk).exists()
        return self.plan_state == PlanState.PROPOSED and not self.has_ended
