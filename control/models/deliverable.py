from django.db import models


class Deliverable(models.Model):
    """Has a branch that Pawl can push, and open a pull request for."""

    pull_request = models.TextField(blank=True)
    delivery = models.TextField(blank=True, help_text="How its last delivery went.")
    delivered = models.CharField(max_length=64, blank=True, help_text="The commit that was last tried.")

    class Meta:
        abstract = True
