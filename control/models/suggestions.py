from typing import Self

from django.db import models

from control.models.constraints import one_of
from control.models.projects import Project


class SuggestionKind(models.TextChoices):
    ISSUE = "issue"
    LOST_GAIN = "lost_gain", "lost gain"
    PROPOSAL = "proposal"  # by a person's own agent or script


class SuggestionState(models.TextChoices):
    PROPOSED = "proposed"
    APPROVED = "approved"
    REJECTED = "rejected"
    WITHDRAWN = "withdrawn"  # what it was about went away before anyone decided


class SuggestionQuerySet(models.QuerySet["Suggestion"]):
    def undecided(self) -> Self:
        return self.filter(state=SuggestionState.PROPOSED)


class Suggestion(models.Model):
    """Work that waits in the Inbox, and belongs to no mission yet. Approving it starts one."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="suggestions")
    kind = models.CharField(max_length=16, choices=SuggestionKind)
    key = models.CharField(max_length=300, help_text="What it is about. Nothing is proposed twice under one key.")
    title = models.CharField(max_length=300)
    brief = models.TextField(blank=True)
    url = models.TextField(blank=True, help_text="Where it came from.")
    proposed_by = models.CharField(max_length=150, blank=True, help_text="Of a proposal.")
    definition = models.JSONField(default=dict, help_text="Further keys of its mission. Never from the forge.")
    card = models.JSONField(default=dict, help_text="Further keys of that mission's one card. Never from the forge.")
    created_at = models.DateTimeField(auto_now_add=True)
    revision = models.PositiveIntegerField(default=0, help_text="Raised by every change to it.")

    state = models.CharField(max_length=16, choices=SuggestionState, default=SuggestionState.PROPOSED, db_index=True)
    decided_by = models.CharField(max_length=150, blank=True)
    decided_at = models.DateTimeField(null=True)
    reason = models.TextField(blank=True)
    mission = models.OneToOneField("Mission", models.SET_NULL, related_name="suggestion", null=True)

    objects = SuggestionQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["project", "kind", "key"], name="one_suggestion_per_key"),
            one_of("suggestion_kind_is_known", "kind", SuggestionKind),
            one_of("suggestion_state_is_known", "state", SuggestionState),
        ]

    def __str__(self) -> str:
        return f"{self.title} (suggestion {self.pk})"

    @property
    def link(self) -> str:
        """Its `url`, if that is a page on the web or of Pawl's."""
        return self.url if self.url.startswith(("https://", "http://", "/")) else ""
