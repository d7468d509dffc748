"""What background work has failed, and is being tried again."""

from datetime import datetime, timedelta
from typing import Self

from django.db import models

from control.models.attempts import Attempt
from control.models.experiments import Experiment
from control.models.missions import Mission
from control.models.projects import Project

_STILL_FAILING = timedelta(hours=2)  # longer than any loop waits between turns


class BackgroundTask(models.TextChoices):
    """Each label completes the sentence "Pawl can't …"."""

    # Done for one item at a time.
    FIND_EXPERIMENTS = "find_experiments", "look for new experiments"
    READ_PROJECT_FILE = "read_project_file", "read the project file"
    READ_ISSUES = "read_issues", "read the labelled issues"
    FIRE_SCHEDULE = "fire_schedule", "fire a schedule"
    READ_EXPERIMENT = "read_experiment", "read the experiment's files"
    RUN_COMMANDS = "run_commands", "carry out a command"
    PUSH_BEST = "push_best", "push the best commit"
    FETCH_BEST = "fetch_best", "fetch the best commit"
    DECIDE = "decide", "decide the mission's next step"
    MOVE_BRANCH = "move_branch", "move the mission's branch"
    ASSIGN = "assign", "assign a worker"
    SUPERVISE_ATTEMPT = "supervise_attempt", "follow the attempt's runner"
    REREAD_ATTEMPT = "reread_attempt", "read the attempt's files again"
    RECLAIM = "reclaim", "take work back from a silent worker"
    EXPORT_DECISIONS = "export_decisions", "write the decisions' files"
    OPEN_PULL_REQUEST = "open_pull_request", "open the pull request"
    COMPARE_BRANCHES = "compare_branches", "compare the branches with their targets"
    FOLLOW_PULL_REQUEST = "follow_pull_request", "follow the pull request"
    DELETE_LEFTOVERS = "delete_leftovers", "delete old leftovers"
    READ_AUDIT_ENTRY = "read_audit_entry", "read an audit entry"
    READ_WATCHES = "read_watches", "read the experiment's watches"
    ASSIGN_INQUIRY = "assign_inquiry", "give a question to a worker"
    SUPERVISE_INQUIRY = "supervise_inquiry", "follow a question's runner"
    RENDER_PAGE = "render_page", "update a live page"

    # Whole loops.
    MISSIONS = "missions", "move missions on"
    ARRIVALS = "arrivals", "follow schedules and issues"
    PAGES = "pages", "bring the pages up to date"
    HEARTBEAT = "heartbeat", "renew the worker's lease"
    NOTIFICATIONS = "notifications", "send notifications"
    DIGESTS = "digests", "write the daily digests"
    PULL_REQUESTS = "pull_requests", "open and follow pull requests"
    STANDING = "standing", "follow the targets"
    RETENTION = "retention", "apply the retention"
    AUDIT_SPOOL = "audit_spool", "read the command line's audit entries"
    LOST_GAINS = "lost_gains", "look for lost gains"
    STALL_NOTICES = "stall_notices", "tell of stalls"
    WORKER_RUNS = "worker_runs", "follow the worker's runs"
    WORKER_COMMANDS = "worker_commands", "take the worker's commands"
    WORKER_JOBS = "worker_jobs", "take the worker's jobs"


class ItemFailureQuerySet(models.QuerySet["ItemFailure"]):
    def of_the_system(self, now: datetime) -> Self:
        """Those with no page of their own. A machine that has left can't clear its rows, so old ones are left out."""
        return self.filter(project=None, experiment=None, mission=None, failed_at__gt=now - _STILL_FAILING)


class ItemFailure(models.Model):
    """A background task's latest failure on one item. The row goes once the task succeeds."""

    task = models.CharField(max_length=32, choices=BackgroundTask)
    machine = models.CharField(max_length=255, blank=True, help_text="Set if each machine has items of its own.")
    item = models.TextField(blank=True, help_text='Such as "mission 3". Empty if a whole loop has failed.')

    # The pages that show it.
    project = models.ForeignKey(Project, models.CASCADE, related_name="failures", null=True)
    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="failures", null=True)
    mission = models.ForeignKey(Mission, models.CASCADE, related_name="failures", null=True)
    attempt = models.ForeignKey(Attempt, models.CASCADE, related_name="failures", null=True)

    message = models.TextField()
    count = models.PositiveIntegerField(help_text="How many times in a row it has failed.")
    failed_at = models.DateTimeField()
    retry_at = models.DateTimeField(help_text="The loops leave the item alone until then.")

    objects = ItemFailureQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["task", "machine", "item"], name="one_failure_per_item")]

    def __str__(self) -> str:
        return f"Pawl can't {self.get_task_display()}: {self.message}"
