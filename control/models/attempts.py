"""One try of either kind, as a row."""

import re
from datetime import UTC, date, datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from django.db import models
from django.db.models import Q
from django.urls import reverse

from control.models.artifacts import Artifact
from control.models.attempt_queries import DERIVED, ITERATION, AttemptQuerySet
from control.models.cards import TaskCard
from control.models.constraints import belongs_to_one_run, one_of
from control.models.decisions import Decision
from control.models.events import Event
from control.models.experiments import Experiment
from control.models.fan_ins import FanIn
from control.models.missions import Mission
from control.models.spending import Spender
from runs.agents.usage import Spend
from runs.attempt.agent import AgentNote
from runs.card.records.folder import AttemptFolder
from runs.card.records.measurement import CardMeasurement
from runs.card.records.packet import End, Halt, Kind, Report
from runs.experiment.records.errands import ErrandKind
from runs.experiment.records.state import Outcome, Record
from runs.scoring.proof import Finding

_OWN_TITLE = re.compile(r"^attempts? [0-9, and]+ (again|together): ")


class DayOfStart(models.DateField[date, date]):
    def pre_save(self, model_instance: Any, add: bool) -> date:
        started_at: datetime = model_instance.started_at
        model_instance.day = day = started_at.astimezone(UTC).date()
        return day


def _where_set(name: str, *fields: str) -> models.Index:
    """Leaves out the rows without the first field. Most of an experiment's are such, and so are quicker to write."""
    return models.Index(fields=fields, condition=Q(**{f"{fields[0]}__isnull": False}), name=name)


class Attempt(Spender):
    """An iteration of an experiment, or one try at a card. Its large files stay on disk."""

    experiment = models.ForeignKey(Experiment, models.CASCADE, related_name="attempts", null=True, db_index=False)
    mission = models.ForeignKey(Mission, models.CASCADE, related_name="attempts", null=True, db_index=False)
    card = models.ForeignKey(TaskCard, models.CASCADE, related_name="attempts", null=True, db_index=False)
    number = models.BigIntegerField()
    kind = models.CharField(max_length=16, default=ITERATION)
    worker = models.CharField(max_length=255)
    started_at = models.DateTimeField()
    day = DayOfStart(help_text="In UTC. An index can sum by it, as it can't by a part of started_at.")
    ended_at = models.DateTimeField(null=True)
    outcome = models.CharField(max_length=16, choices=[(o.value, o.value) for o in (*Outcome, *End)], blank=True)
    score = models.FloatField(null=True)
    best_so_far = models.FloatField(null=True)
    agent_exit = models.BigIntegerField(null=True)
    agent_killed_by_budget = models.BooleanField(default=False)
    diff_lines = models.BigIntegerField(default=0)
    notes = models.TextField(blank=True)
    summary = models.TextField(blank=True)
    commit = models.TextField(blank=True)
    failure = models.CharField(max_length=16, blank=True, help_text="The provider's, not the agent's.")
    samples = models.JSONField(default=list)
    evidence = models.JSONField(default=dict, help_text="What the decision rested on.")
    fan_in = models.ForeignKey(FanIn, models.SET_NULL, related_name="attempts", null=True, db_index=False)
    lane = models.CharField(max_length=100, blank=True)
    parent_iter = models.BigIntegerField(null=True, help_text="The number of the attempt that it built on.")
    includes = models.JSONField(default=list, help_text="The numbers of the attempts that a combination holds.")
    kept_in = models.BigIntegerField(null=True, help_text="The number of the combination that put it on the branch.")

    phase = models.CharField(max_length=80, blank=True)
    role = models.CharField(max_length=80, blank=True)
    route = models.CharField(max_length=80, blank=True)
    tier = models.CharField(max_length=80, blank=True)
    allowance = models.JSONField(default=dict, help_text="The caps of an experiment's attempt that drew a route.")
    labels = models.JSONField(default=list)
    generation = models.IntegerField(default=1)
    epoch = models.IntegerField(default=1)
    packet = models.TextField(blank=True)
    report = models.TextField(blank=True)
    context = models.JSONField(default=dict, help_text="Mirrors context.json.")
    steps = models.JSONField(default=list, help_text="Mirrors events.jsonl.")  # for released programs; see `events`
    step = models.CharField(max_length=32, blank=True)
    dealt_at = models.DateTimeField(null=True)
    halt = models.CharField(max_length=16, blank=True, help_text="Why it has been asked to stop.")
    waits_for = models.TextField(blank=True, default="", help_text="Completes “It waits for”, while it isn't moving.")
    waits_for_a_person = models.BooleanField(default=False, help_text="It is queued, and only a person can help.")
    is_open = models.BooleanField(default=False, help_text="The captain is yet to act on its end.")
    is_tended = models.BooleanField(default=False, help_text="Its worker may have a runner for it.")
    is_mirrored = models.BooleanField(default=False, help_text="Its files come through the database.")
    dispatched_by = models.ForeignKey(Decision, models.SET_NULL, related_name="dispatched", null=True, db_index=False)
    consumed_by = models.ForeignKey(Decision, models.SET_NULL, related_name="consumed", null=True, db_index=False)

    objects = AttemptQuerySet.as_manager()

    class Meta:
        ordering = ["experiment_id", "mission_id", "number"]
        constraints = [
            models.UniqueConstraint(fields=["experiment", "number"], name="one_attempt_per_number"),
            models.UniqueConstraint(fields=["mission", "number"], name="one_attempt_per_missions_number"),
            models.UniqueConstraint(fields=["card", "lane"], condition=Q(is_open=True), name="no_lane_runs_twice"),
            belongs_to_one_run("attempt_has_one_run"),
            one_of("attempt_outcome_is_known", "outcome", [*Outcome, *End], or_blank=True),
            one_of("attempt_halt_is_known", "halt", Halt, or_blank=True),
        ]
        indexes = [
            models.Index(fields=["mission"], condition=Q(is_open=True), name="open_attempts"),
            models.Index(fields=["worker"], condition=Q(is_tended=True), name="tended_attempts"),
            models.Index(fields=["route", "dealt_at"], condition=~Q(route=""), name="attempts_of_a_route"),
            # Each of these holds all that a list's count and order, or a sum, needs: the wide rows stay unread.
            models.Index(fields=["started_at", "experiment", "mission"], name="attempts_by_start"),
            models.Index(
                fields=["ended_at", "experiment", "mission", "cost_basis", "usd", "kind", "role"],
                name="attempts_by_end",
            ),
            models.Index(fields=["usd"], name="attempts_by_cost"),
            models.Index(fields=["diff_lines"], name="attempts_by_size"),
            models.Index(fields=["score"], name="attempts_by_score"),
            models.Index(fields=["outcome", "started_at"], name="attempts_of_an_outcome"),
            models.Index(fields=["kind", "started_at"], name="attempts_of_a_kind"),
            _where_set("attempts_of_a_card", "card", "kind"),
            models.Index(fields=["worker", "started_at"], name="attempts_of_a_worker"),
            models.Index(fields=["failure"], condition=~Q(failure=""), name="attempts_of_a_failure"),
            models.Index(fields=["experiment", "number"], condition=DERIVED, name="derived_attempts"),
            _where_set("spend_of_a_mission", "mission", "usd"),
            _where_set("attempts_of_a_fan_in", "fan_in"),
            _where_set("attempts_dispatched", "dispatched_by"),
            _where_set("attempts_consumed", "consumed_by"),
            models.Index(fields=["kind", "day"], condition=~Q(tier=""), name="attempts_on_a_tier"),
            models.Index(fields=["day", "experiment", "mission", "route", "usd"], name="spend_of_a_day"),
            models.Index(
                fields=["role", "route", "day", "experiment", "mission", "usd"],
                condition=Q(mission__isnull=False, role=""),
                name="attempts_without_an_agent",
            ),
            models.Index(
                fields=["cost_basis", "day", "experiment", "mission", "route"],
                condition=Q(cost_basis="estimated"),
                name="estimated_spend",
            ),
            models.Index(
                fields=["outcome", "day", "experiment", "mission", "route", "best_so_far"],
                condition=Q(outcome="merged"),
                name="gain_of_a_day",
            ),
        ]

    def __str__(self) -> str:
        return f"{self.experiment or self.mission} #{self.number}"

    def get_absolute_url(self) -> str:
        return reverse("attempt", args=[self.pk])

    @property
    def mirror(self) -> str:
        if self.experiment:
            return f"{self.experiment.mirror}/{self.experiment.source.iteration(self.number).name}"
        return f"mission-{self.mission_id}/{self.number}"

    @property
    def comes_as_rows(self) -> bool:
        return self.is_mirrored or bool(self.experiment and self.experiment.remote)

    @cached_property
    def folder(self) -> Path:
        return Artifact.objects.laid_out(self.mirror) if self.comes_as_rows else self.home

    @property
    def home(self) -> Path:
        """Its folder on the machine that ran it."""
        if self.experiment:
            return self.experiment.home.iteration(self.number)
        return AttemptFolder.of(self.mission_id or 0, self.number).path

    @property
    def state(self) -> str:
        """Its outcome or, until it has one, whether a runner is at work on it.

        A record never changes, so one that says `discarded` may be of an attempt that is `held`, or was `kept` later.
        One that was kept may have been `reverted` or `dropped` since.
        """
        if self.kind == Kind.SCREEN and self.outcome == End.COMPLETE:  # whatever its figure, so no sign of a pass
            return "screened"
        if not self.experiment:
            return self.outcome or ("running" if self.dealt_at else "queued")
        if fate := self.experiment.gone.get(str(self.number)):
            return fate
        if self.kept_in:
            return "kept"
        if self.number in self.experiment.held:
            return "held"
        in_hand = self.fan_in_id is not None or self.experiment.iter_in_progress == self.number
        return self.outcome or ("running" if in_hand and self.experiment.is_running else "unfinished")

    @property
    def title(self) -> str:
        """What a page calls it."""
        if not self.includes:
            return f"Attempt {self.number}"
        return f"{'Combination' if len(self.includes) > 1 else 'Retest'} {self.number}"

    @property
    def reason(self) -> str:
        """Its notes, without the words by which a combination's name what it holds: a page links those."""
        return _OWN_TITLE.sub("", self.notes) if self.includes else self.notes

    @property
    def is_kept(self) -> bool:
        """Whether an experiment put it on its branch, alone or in a combination."""
        return self.outcome == Outcome.MERGED or self.kept_in is not None

    @property
    def was_held(self) -> bool:
        """Whether it ended as a likely gain, whatever has become of it since."""
        return self.evidence.get("finding") == Finding.PROMISING and not self.includes

    @property
    def has_relations(self) -> bool:
        """Whether a page says more of it than its record's reason."""
        marks = (self.kept_in, self.includes, self.parent_iter, self.was_held, self.evidence.get("implausible"))
        return any(marks)

    @property
    def can_be_taken_up(self) -> bool:
        """Whether it has a change that isn't on the branch, to retest or to build on."""
        if not (self.experiment_id and self.outcome) or self.is_kept:
            return False
        facts: dict[str, Any] = {"includes": self.includes, "diff_lines": self.diff_lines}
        return not Record.model_construct(outcome=Outcome(self.outcome), **facts).why_unusable

    @property
    def awaits_retest(self) -> bool:
        return self._awaits(ErrandKind.RETEST)

    @property
    def awaits_build_on(self) -> bool:
        return self._awaits(ErrandKind.BUILD_ON)

    def _awaits(self, kind: ErrandKind) -> bool:
        return self.experiment is not None and self.number in self.experiment.errands.get(kind, [])

    @property
    def events(self) -> models.QuerySet[Event]:
        """What its runner has logged, in order."""
        run = {"mission": self.mission_id} if self.mission_id else {"experiment": self.experiment_id}
        return Event.objects.filter(**run, iter=self.number)

    @property
    def unit(self) -> str:
        """Of its score. Empty for a plain number."""
        return str(self.evidence.get("unit", ""))

    @property
    def measurement(self) -> CardMeasurement | None:
        """What a card's objective and its mission's guards measured."""
        measured = self.evidence.get("measurement")
        return CardMeasurement.model_validate(measured) if measured else None

    @property
    def seconds(self) -> float | None:
        return (self.ended_at - self.started_at).total_seconds() if self.ended_at else None

    @cached_property
    def reported(self) -> Report | None:
        return Report.model_validate_json(self.report) if self.report else None

    @staticmethod
    def columns(spend: Spend) -> dict[str, Any]:
        """With the day that a record's spend counts on, for the projector's rows, which skip `pre_save`."""
        day = {"day": spend.started_at.astimezone(UTC).date()} if isinstance(spend, Record) else {}
        return Spender.columns(spend) | day

    @staticmethod
    def ending(report: Report, at: datetime) -> dict[str, Any]:
        """The columns of a card's attempt that has ended so."""
        shown = report.model_dump(include={"notes", "summary", "score", "agent_exit", "diff_lines"})
        return {
            **shown,
            "ended_at": at,
            "waits_for": "",
            "waits_for_a_person": False,
            "outcome": report.end,
            "commit": report.commit or "",
            "failure": report.failure or "",
            "report": report.model_dump_json(),
            "evidence": report.model_dump(
                mode="json", include={"inferred", "flaky", "blameless", "unit", "measurement", "p_defect"}
            ),
        }

    @cached_property
    def agent_note(self) -> AgentNote | None:
        return AgentNote.beside(self.folder)

    def files(self) -> dict[str, Path]:
        """Its artifacts by name: plain files directly in its folder, and never a link out of it."""
        paths = () if self.folder.is_symlink() else sorted(self.folder.glob("*"))
        return {path.name: path for path in paths if path.is_file() and not path.is_symlink()}
