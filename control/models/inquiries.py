"""A person's questions to agents. A `Question` goes the other way."""

from typing import Self
from uuid import uuid4

from django.db import models
from django.db.models import Q

from control.models.attempts import Attempt
from control.models.cards import TaskCard
from control.models.constraints import belongs_to_one_run, one_of
from control.models.experiments import Experiment
from control.models.missions import Mission
from control.models.spending import Spender, SpenderQuerySet
from runs.agents.usage import Charge
from runs.attempt.budget_share import unspent
from runs.card.records.packet import Budgets
from runs.inquiry.records import InquiryFolder, InquiryState


class InquiryQuerySet(SpenderQuerySet["Inquiry"]):
    def open(self) -> Self:
        return self.filter(ended_at=None)

    def queued(self) -> Self:
        return self.open().filter(dealt_at=None)

    def at_work(self) -> Self:
        return self.open().exclude(dealt_at=None)

    def held(self) -> list[Charge]:
        """For each that has a worker, what is left of its allowance."""
        return [unspent(inquiry.budgets.caps, inquiry.spend.charged) for inquiry in self.at_work()]


class Inquiry(Spender):
    """One question to the agent of an attempt, and its answer. It is charged to the run, and is no attempt itself."""

    key = models.UUIDField(default=uuid4, help_text="Names its folder, which another database's can't be taken for.")
    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="inquiries")
    # These four are the attempt's.
    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="inquiries", null=True)
    mission = models.ForeignKey(Mission, models.CASCADE, related_name="inquiries", null=True)
    card = models.ForeignKey(TaskCard, models.CASCADE, related_name="inquiries", null=True)
    route = models.CharField(max_length=80, blank=True)

    text = models.TextField()
    asked_by = models.CharField(max_length=150)
    asked_at = models.DateTimeField()
    state = models.CharField(max_length=16, default=InquiryState.QUEUED.value)
    answer = models.TextField(blank=True)
    note = models.TextField(blank=True, help_text="What it waits for or is doing, or why it has no whole answer.")
    start = models.TextField(blank=True, help_text="Whether the agent resumed its conversation, if it had one.")
    ended_at = models.DateTimeField(null=True)

    worker = models.CharField(max_length=100, blank=True)
    dealt_at = models.DateTimeField(null=True)
    allowance = models.TextField(blank=True, help_text="Its time and its share of the budgets, as JSON.")
    is_tended = models.BooleanField(default=False, help_text="Its worker has yet to put it away.")
    was_launched = models.BooleanField(default=False, help_text="Set before its runner starts, so no second one does.")
    stop_reason = models.TextField(blank=True, help_text="Why it has been asked to stop.")

    objects = InquiryQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        verbose_name_plural = "inquiries"
        constraints = [
            belongs_to_one_run("inquiry_has_one_run"),
            one_of("inquiry_state_is_known", "state", InquiryState),
        ]
        indexes = [
            models.Index(fields=["dealt_at"], condition=Q(ended_at=None), name="open_inquiries"),
            models.Index(fields=["worker"], condition=Q(is_tended=True), name="tended_inquiries"),
            models.Index(fields=["route", "dealt_at"], name="inquiries_of_a_route"),
        ]

    def __str__(self) -> str:
        return f"question {self.pk} on {self.attempt}"

    @property
    def folder(self) -> InquiryFolder:
        """On its worker."""
        return InquiryFolder.of(self.key)

    @property
    def budgets(self) -> Budgets:
        return Budgets.model_validate_json(self.allowance)

    def thread(self) -> InquiryQuerySet:
        """All the questions on its card or, where it has none, on its attempt."""
        return Inquiry.objects.filter(Q(card=self.card_id) if self.card_id else Q(attempt=self.attempt_id))
