from contextlib import suppress
from pathlib import Path
from typing import Any, cast

from django.db import models
from django.urls import reverse

from control.models.artifacts import Artifact
from control.models.constraints import one_of
from control.models.deliverable import Deliverable, DeliveryState
from control.models.projects import Project
from control.models.spending import Spender
from control.models.workers import Worker
from runs.experiment.records.folder import Folder
from runs.experiment.records.requests import StopRequest
from runs.experiment.results.headline import Headline
from runs.experiment.results.status import Status
from runs.git.remote import clone_path
from runs.git.repository import Repository
from runs.scoring.scores import Direction, gain


class Experiment(Spender, Deliverable):
    """Mirrors an experiment's folder, and says which worker has it."""

    project = models.ForeignKey(Project, models.CASCADE, related_name="experiments")
    name = models.CharField(max_length=100)
    flavor = models.CharField(max_length=16, default="pawl")

    description = models.TextField(blank=True)
    direction = models.CharField(max_length=3, blank=True)
    settings = models.JSONField(default=dict, help_text="The parts of config.toml that pages show.")
    guidance = models.JSONField(default=list)
    problems = models.JSONField(default=list, help_text="What is wrong with the files.")

    status = models.CharField(max_length=16, choices=[(s.value, s.value) for s in Status], default=Status.NEW.value)
    status_message = models.TextField(blank=True)
    stop_reason = models.TextField(blank=True)
    request = models.CharField(max_length=16, blank=True, help_text="A pause or stop that is yet to be obeyed.")
    current_step = models.CharField(max_length=32, blank=True)
    iter_in_progress = models.BigIntegerField(null=True)
    iterations_completed = models.BigIntegerField(default=0)
    run_iterations_completed = models.BigIntegerField(default=0)
    combinations = models.BigIntegerField(default=0, help_text="How many of the completed iterations ran no agent.")
    held = models.JSONField(default=list, help_text="The promising attempts that wait to be combined.")
    errands = models.JSONField(default=dict, help_text="The attempts that wait for a retest, or to be built on.")
    latest_update = models.JSONField(null=True, help_text="The last merge that was asked of it, and how that went.")
    baseline_score = models.FloatField(null=True)
    best_score = models.FloatField(null=True)
    best_iter = models.BigIntegerField(null=True)
    best_commit = models.TextField(blank=True)
    noise = models.FloatField(null=True, help_text="The standard deviation of one run of the scorer.")
    holdout_queries = models.BigIntegerField(default=0)
    base_commit = models.TextField(blank=True)
    started_at = models.DateTimeField(null=True)
    deadline = models.DateTimeField(null=True)
    waiting_until = models.DateTimeField(null=True, help_text="When the provider is tried again.")

    worker = models.CharField(max_length=100, blank=True)
    is_queued = models.BooleanField(default=False, db_index=True, help_text="It is to start when a worker has room.")
    remote = models.TextField(blank=True, help_text="What carries its commits, if its files are on another machine.")
    clone = models.CharField(max_length=40, blank=True, help_text="Tells its clone there from any other.")

    cursors = models.JSONField(default=dict, help_text="How far each journal has been read.")
    revision = models.BigIntegerField(default=0, help_text="Raised by every change to it, its attempts or its events.")

    class Meta:
        ordering = ["id"]
        constraints = [
            models.UniqueConstraint(fields=["project", "flavor", "name"], name="one_row_per_folder"),
            one_of("experiment_status_is_known", "status", Status),
            one_of("experiment_request_is_known", "request", StopRequest, or_blank=True),
            one_of("experiment_delivery_state_is_known", "delivery_state", DeliveryState),
        ]

    def __str__(self) -> str:
        return f"{self.project}/{self.name}"

    def get_absolute_url(self) -> str:
        return reverse("experiment", args=[self.pk])

    @property
    def source(self) -> Folder:
        """In the project's repository, where people keep its config and program."""
        return Folder(Path(self.project.path), self.name, self.flavor)

    @property
    def cloned(self) -> Folder:
        """On the worker that it was given to."""
        return Folder(clone_path(self.remote, self.clone), self.name, self.flavor)

    @property
    def home(self) -> Folder:
        """On the machine that runs it."""
        return self.cloned if self.remote else self.source

    @property
    def mirror(self) -> str:
        return f"experiment-{self.pk}/{self.source.relative}"

    @property
    def folder(self) -> Folder:
        """Its files as this machine can read them: the real ones, or else a copy of what its worker has sent."""
        if not self.remote:
            return self.source
        if self.cloned.path.is_dir():
            return self.cloned
        Artifact.objects.laid_out(f"{self.mirror}/baseline")
        root = Artifact.objects.laid_out(self.mirror).parent.parent
        with suppress(OSError):
            (root / ".git").symlink_to(self.source.root / ".git")
        return Folder(root, self.name, self.flavor)

    @property
    def worker_is_down(self) -> bool:
        worker = Worker.objects.filter(name=self.worker).first() if self.remote else None
        return bool(self.remote) and (worker is None or worker.status == "down")

    @property
    def branch(self) -> str:
        return self.source.branch

    @property
    def is_running(self) -> bool:
        return self.status == Status.RUNNING

    @property
    def is_live(self) -> bool:
        """Whether a runner is at work on it, or is about to be."""
        return self.status in (Status.RUNNING, Status.QUEUED)

    @property
    def attempt_count(self) -> int:
        """How many attempts have ended. A combination isn't one."""
        return self.iterations_completed - self.combinations

    @property
    def waiting_numbers(self) -> set[int]:
        """The attempts whose changes the runner has yet to use: those that are held, or that an errand is about."""
        return set(self.held).union(*self.errands.values())

    @property
    def unit(self) -> str:
        """Of its scores. Empty for plain numbers."""
        return str(self.settings.get("unit", ""))

    @property
    def repository(self) -> Repository:
        """The one whose branch counts: the project's, where people change and merge it.

        Until that has fetched a worker's best commit, it is the folder's own.
        """
        project = Repository(self.source.root)
        is_behind = self.remote and self.best_commit and not project.resolve(self.best_commit)
        return Repository(self.folder.root) if is_behind else project

    @property
    def headline(self) -> Headline:
        return headline_of_row(
            self.settings.get("headline"),
            self.baseline_score,
            self.best_score,
            self.direction,
            self.unit,
            self.best_iter,
        )

    @property
    def gone(self) -> dict[str, str]:
        """The headline's, by the attempts' numbers as text. Each row of a table asks, so it is not parsed."""
        return dict(self.settings.get("headline", {}).get("gone", {}))

    @property
    def gain(self) -> float | None:
        return self.headline.share


def headline_of_row(
    stored: dict[str, Any] | None,
    baseline: float | None,
    best: float | None,
    direction: str,
    unit: str = "",
    best_iter: int | None = None,
) -> Headline:
    """A row from an earlier release has none stored until its folder is read. If that is gone, it has only scores."""
    if stored is not None:
        return Headline.model_validate(stored)
    share = (gain(baseline, best, direction) or None) if direction else None
    return Headline.model_construct(
        baseline_score=baseline,
        best_score=best,
        best_iter=best_iter,
        unit=unit,
        direction=cast(Direction, direction) or None,
        share=share,
        holds=share is not None and share > 0,
    )
