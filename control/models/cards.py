import json
from collections.abc import Iterator
from functools import cached_property
from typing import Self

from django.db import models
from django.db.models import Q
from django.urls import reverse

from control.models.constraints import one_of
from control.models.missions import ENDED, Mission
from control.models.progress import Progress, Stage
from runs import stored
from runs.card.settings.card_steps import leaves
from runs.card.settings.spec import CardSpec
from runs.files.text import printable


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
    BACKLOG = "backlog"
    MERGE = "merge"


class CardQuerySet(models.QuerySet["TaskCard"]):
    def undecided_follow_ups(self) -> Self:
        return self.filter(state=CardState.PROPOSED, origin=Origin.FOLLOW_UP).exclude(mission__status__in=ENDED)

    def remainders_by_key(self) -> dict[str, str]:
        """The key of the remainder of each of these cards that has one."""
        return dict(self.exclude(remainder="").values_list("key", "remainder"))


class TaskCard(models.Model):
    mission = models.ForeignKey(Mission, models.CASCADE, related_name="cards")
    key = models.CharField(max_length=80)
    title = models.CharField(max_length=300)
    needs = models.TextField(blank=True, help_text="Keys, with spaces between them.")
    written = models.TextField(help_text="The whole card, as JSON.")
    search_text = models.TextField(blank=True, help_text="The words of `written`, without its keys and defaults.")
    position = models.IntegerField(default=0)
    state = models.CharField(max_length=16, choices=CardState, default=CardState.WAITING, db_index=True)
    stage = models.CharField(max_length=16, choices=Stage, blank=True, help_text="Empty until it has started.")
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
    landed_at = models.DateTimeField(null=True, blank=True, db_index=True)
    merges = models.CharField(max_length=64, blank=True, help_text="The commit that it brings in, if that is its job.")
    merges_from = models.TextField(blank=True, help_text="That commit's branch, such as `main`.")
    replays = models.TextField(blank=True, help_text="`SINCE..TIP`, if that work goes on top of the commit instead.")
    source = models.TextField(blank=True, help_text="The comment or the check on a pull request that it answers.")
    source_url = models.TextField(blank=True)
    awaits_push = models.BooleanField(default=False, help_text="Once it has landed, its branch is pushed unasked.")
    steps_done = models.IntegerField(default=0, help_text="From `progress`, which lists don't load.")
    remainder = models.CharField(max_length=80, blank=True, help_text="The key of the card with its unlanded steps.")

    objects = CardQuerySet.as_manager()

    class Meta:
        ordering = ["mission_id", "position", "id"]
        constraints = [
            models.UniqueConstraint(fields=["mission", "key"], name="one_card_per_key"),
            models.UniqueConstraint(fields=["mission", "source"], condition=~Q(source=""), name="one_card_per_source"),
            one_of("card_state_is_known", "state", CardState),
            one_of("card_stage_is_known", "stage", Stage, or_blank=True),
            one_of("card_origin_is_known", "origin", Origin),
            models.CheckConstraint(
                condition=Q(stage="", progress="") | (~Q(stage="") & ~Q(progress="")), name="a_started_card_has_a_stage"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.key} of mission {self.mission_id}"

    def get_absolute_url(self) -> str:
        return reverse("card", args=[self.pk])

    @staticmethod
    def columns(spec: CardSpec) -> dict[str, str]:
        """The columns that hold the card as it was written."""
        return {
            "key": spec.key,
            "title": spec.title,
            "needs": " ".join(spec.needs),
            "written": stored.to_stored_text(spec),
            "search_text": printable("\n".join(_texts_in(spec.model_dump(mode="json", exclude_defaults=True)))),
        }

    @staticmethod
    def progress_columns(progress: Progress | None) -> dict[str, str | int]:
        """The columns that hold how far a card has got. None is for one that has not started."""
        if progress is None:
            return {"stage": "", "progress": "", "steps_done": 0}
        return {
            "stage": progress.stage,
            "progress": progress.model_dump_json(),
            "steps_done": len(progress.finished_steps),
        }

    @cached_property
    def spec(self) -> CardSpec:
        return parse_spec(self.written)

    def load_progress(self) -> Progress:
        """A copy of how far it has got."""
        return Progress.parse(self.progress)

    def store_progress(self, progress: Progress | None) -> None:
        """Set the columns that hold its progress. The caller saves the row."""
        for name, value in self.progress_columns(progress).items():
            setattr(self, name, value)

    @property
    def has_started(self) -> bool:
        return bool(self.stage)

    @property
    def step_count(self) -> int:
        """How many steps it has, without the groups."""
        return len(leaves(self.spec.steps))

    def remainders(self) -> list["TaskCard"]:
        """The card with the steps that it didn't land, then that one's remainder, and so on."""
        if not self.remainder:
            return []
        rest = TaskCard.objects.defer("progress", "search_text").get(mission=self.mission_id, key=self.remainder)
        return [rest, *rest.remainders()]

    @property
    def has_landed_whole(self) -> bool:
        return all(card.state == CardState.DONE for card in (self, *self.remainders()))

    @property
    def is_settled(self) -> bool:
        return self.state in SETTLED


def parse_spec(written: str) -> CardSpec:
    """Read the column `written`."""
    return stored.from_stored(CardSpec, json.loads(written))


def _texts_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _texts_in(entry)
