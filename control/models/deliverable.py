from django.db import models


class DeliveryState(models.TextChoices):
    """How far the last delivery got."""

    UNTRIED = "untried"
    FAILED = "failed"  # nothing was pushed
    PUSHED = "pushed"  # but no pull request was opened
    COMPLETE = "complete"


class Deliverable(models.Model):
    """Has a branch that Pawl can push, and open a pull request for."""

    target = models.TextField(blank=True, help_text="The branch that its work returns to, such as `upstream/main`.")
    wants_pull_request = models.BooleanField(default=False, help_text="It is delivered unasked when it ends well.")
    pull_request = models.TextField(blank=True)
    delivery_state = models.CharField(max_length=16, choices=DeliveryState, default=DeliveryState.UNTRIED)
    delivery = models.TextField(blank=True, help_text="How its last delivery went.")
    delivered = models.CharField(max_length=64, blank=True, help_text="The commit that was last tried.")
    delivery_claimed_until = models.DateTimeField(null=True, help_text="Renewed while a server is delivering it.")
    delivery_tries = models.PositiveIntegerField(default=0, help_text="Automatic ones that have come to no end.")
    delivery_retry_at = models.DateTimeField(null=True)

    # How its branch stood at the last look.
    compared_with = models.TextField(blank=True, help_text="The target. Empty until the branch has been compared.")
    behind = models.PositiveIntegerField(default=0, help_text="The target's commits that the branch lacks.")
    conflicts = models.JSONField(default=list, blank=True, help_text="The paths in which the two would conflict.")
    unpushed = models.PositiveIntegerField(default=0, help_text="The branch's commits that the remote lacks.")
    looked_at = models.DateTimeField(null=True)
    look_problem = models.TextField(blank=True, help_text="Why the last look was not whole.")
    last_seen = models.JSONField(default=dict, blank=True, help_text="Where the branches were.")

    class Meta:
        abstract = True
