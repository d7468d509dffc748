from django.db import models

from control.models.attempts import Attempt
from control.models.missions import Mission


class BranchMove(models.Model):
    """Work in git that a mission's captain waits for. The row goes once that is done."""

    mission = models.OneToOneField(Mission, models.CASCADE, related_name="branch_move")
    attempt = models.ForeignKey(
        Attempt,
        models.CASCADE,
        related_name="+",
        null=True,
        help_text="The merge. None for a new branch.",
    )
    commit = models.CharField(max_length=64, blank=True, help_text="Empty if the branch is only to be looked at.")
    asked_at = models.DateTimeField()
    due_at = models.DateTimeField(help_text="When it is tried next.")
    failures = models.PositiveIntegerField(default=0, help_text="In a row.")
    failing_since = models.DateTimeField(null=True)
    waits_for = models.TextField(blank=True, help_text="Completes “It waits for”, once it has failed.")

    def __str__(self) -> str:
        return f"the move of mission {self.mission_id}'s branch"
