from collections.abc import Collection

from django.db import models, transaction
from django.db.models import Q

from control.models.dismissal import Dismissible


class DeliveryState(models.TextChoices):
    """How far the last delivery got."""

    UNTRIED = "untried"
    FAILED = "failed"  # nothing was pushed
    WAITING = "waiting"  # for others' commits on the remote's branch to be merged
    PUSHED = "pushed"  # but no pull request was opened
    COMPLETE = "complete"


class PullRequestState(models.TextChoices):
    OPEN = "open"
    MERGED = "merged"
    CLOSED = "closed"


HAS_OPEN_PULL_REQUEST = ~Q(pull_request="") & Q(pull_request_state__in=("", PullRequestState.OPEN))


class Deliverable(Dismissible):
    """A run of either kind. It has a branch that Pawl can push, and open a pull request for."""

    target = models.TextField(blank=True, help_text="The branch that its work returns to, such as `upstream/main`.")
    wants_pull_request = models.BooleanField(default=False, help_text="It is delivered unasked when it ends well.")
    pull_request = models.TextField(blank=True)
    delivery_state = models.CharField(max_length=16, choices=DeliveryState, default=DeliveryState.UNTRIED)
    delivery = models.TextField(blank=True, help_text="How its last delivery went.")
    delivered = models.CharField(max_length=64, blank=True, help_text="The commit that was last tried.")
    delivery_claimed_until = models.DateTimeField(null=True, help_text="Renewed while a server is delivering it.")
    delivery_tries = models.PositiveIntegerField(default=0, help_text="Automatic ones that have come to no end.")
    delivery_retry_at = models.DateTimeField(null=True)
    private_commits = models.JSONField(default=list, blank=True, help_text="Those that held its last delivery back.")
    vouched_commit = models.CharField(max_length=64, blank=True, help_text="A person has let its history be pushed.")
    remote_tips = models.JSONField(default=list, blank=True, help_text="Where the remote's branch has been, in order.")

    # Its pull request, as the forge last told of it.
    pull_request_state = models.CharField(max_length=16, choices=PullRequestState, blank=True)
    pull_request_review = models.CharField(max_length=32, blank=True, help_text="Such as `changes_requested`.")
    pull_request_checks = models.JSONField(default=list, blank=True, help_text="Each has a name, a state and a url.")
    pull_request_text = models.JSONField(default=dict, blank=True, help_text="The title and body that Pawl last gave.")
    merged_commit = models.CharField(max_length=64, blank=True, help_text="The head of the last one that was merged.")
    forge_problem = models.TextField(blank=True, help_text="Why it couldn't be read the last time.")
    forge_failures = models.PositiveIntegerField(default=0, help_text="In a row.")
    forge_due_at = models.DateTimeField(null=True, help_text="When it is read next.")

    # How its branch stood at the last look.
    compared_with = models.TextField(blank=True, help_text="The target. Empty until the branch has been compared.")
    behind = models.PositiveIntegerField(default=0, help_text="The target's commits that the branch lacks.")
    conflicts = models.JSONField(default=list, blank=True, help_text="The paths in which the two would conflict.")
    unpushed = models.PositiveIntegerField(default=0, help_text="The branch's commits that the remote lacks.")
    carried = models.PositiveIntegerField(default=0, help_text="The commits that it began on, and the target lacks.")
    looked_at = models.DateTimeField(null=True)
    look_problem = models.TextField(blank=True, help_text="Why the last look was not whole.")
    last_seen = models.JSONField(default=dict, blank=True, help_text="Where the branches were.")

    class Meta:
        abstract = True

    @property
    def pull_request_has_ended(self) -> bool:
        return self.pull_request_state in (PullRequestState.MERGED, PullRequestState.CLOSED)

    @property
    def merged_head(self) -> str:
        """The head of its pull request, if that is merged and no other has been opened since."""
        return self.merged_commit if self.pull_request_state == PullRequestState.MERGED else ""

    @property
    def shared_target(self) -> str:
        """The target's commit at the last look, if a remote has it."""
        return str(self.last_seen.get("shared", ""))

    def note_remote_tip(self, commit: str, held: Collection[str] = ()) -> None:
        """Record that the remote's branch is at the commit. The earlier tips that are `held` by it can be forgotten."""
        row = type(self)._default_manager.filter(pk=self.pk)
        with transaction.atomic():
            for earlier in row.select_for_update().values_list("remote_tips", flat=True):
                self.remote_tips = [*(tip for tip in earlier if tip != commit and tip not in held), commit]
                row.update(remote_tips=self.remote_tips)
