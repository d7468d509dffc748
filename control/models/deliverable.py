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

    class Meta:
        abstract = True
