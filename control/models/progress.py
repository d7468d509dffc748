"""What the captain remembers between decisions. It is stored as JSON in `TaskCard.progress` and `Mission.course`."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Any, Self

from django.db import models
from pydantic import ConfigDict, Field

from control.models.screening import CardScreening
from control.models.step_progress import FailedStep, FinishedStep, ReworkOfSteps
from control.models.tier_history import TierHistory
from runs import stored
from runs.attempt.back_off import ProviderFailures
from runs.attempt.guards import Guard
from runs.card.records.evidence import EvidenceOfTests
from runs.card.records.measurement import CardMeasurement
from runs.card.records.packet import End
from runs.card.records.results import WorkerResult
from runs.files.documents import D, Document, Moment

StoredResult = Annotated[WorkerResult | None, stored.AsStored]
GuardKey = tuple[str, str]  # its name and its command, which may be one card's objective


class Stage(models.TextChoices):
    """What a card's next attempt is for."""

    PLAN = "plan"  # the plan's own progress is always here
    WORK = "work"
    CHOOSE = "choose"  # the best of several tries
    COMBINE = "combine"  # the work of several lanes
    SCREEN = "screen"
    REVIEW = "review"
    APPROVE = "approve"  # by a person
    LAND = "land"


class PlanState(models.TextChoices):
    WANTED = "wanted"
    PROPOSED = "proposed"
    APPROVED = "approved"


class LaneStatus(StrEnum):
    TODO = "todo"
    RECOVER = "recover"  # its worker was cut off, and an auditor is to read what is left
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


LANE_ENDS = (LaneStatus.COMPLETED, LaneStatus.FAILED, LaneStatus.CANCELLED)


class VersionedDocument(Document):
    """A document that is stored whole, so that a later change of a default doesn't change what a row means."""

    model_config = ConfigDict(serialize_by_alias=True, validate_by_name=True)

    version: int = stored.VERSION

    @classmethod
    def parse(cls, text: str) -> Self:
        """Read a column's text. An empty one means that nothing has happened yet."""
        document = cls.model_validate_json(text or "{}")
        stored.require_known_version(document.version)
        return document


class LaneState(Document):
    """One lane of the phase in hand. A card without lanes has one, with no id."""

    id: str = ""
    state: LaneStatus = LaneStatus.TODO
    commit: str | None = None
    attempt: int | None = None
    end: End | None = None
    summary: str = ""
    score: float | None = None
    unit: str = ""  # of the score
    reason: str = ""  # why it runs again
    finding: str = ""  # what was wrong the last time
    result: StoredResult = None
    unclear: int = 0  # answers in a row that couldn't be used
    doubt: str = ""  # why the last of them couldn't
    crashed: bool = False  # and the card is yet to be charged for it
    tier: str = ""  # of its last worker
    blameless: bool = False  # that worker fell short for a reason that a stronger one would have met too

    @property
    def has_ended(self) -> bool:
        return self.state in LANE_ENDS

    @property
    def is_completed(self) -> bool:
        return self.state == LaneStatus.COMPLETED


class Progress(VersionedDocument):
    """How far one card, or the plan, has got."""

    stage: Stage = Stage.WORK
    phase: int = 0
    lanes: list[LaneState] = Field(default=[], alias="strands")
    commit: str | None = None  # the card's work so far
    origin: str | None = None  # that work when the latest writing phase began

    attempt: int = 1
    generation: int = 1
    charged: int = 0  # attempts that count against `max_attempts`
    lost: int = 0  # attempts in a row that the machine failed
    unclear: int = 0  # answers in a row that couldn't be used
    cut_short: dict[str, int] = {}  # by lane, the first of the attempts in a row that came to no end of their own
    repeats: int = 0  # attempts in a row that something else cut short, and that ran again at no charge
    subphases: int = 0
    passes: int = 0  # verdicts of DONE on `commit`
    approved: str | None = None  # the commit that a person approved
    winner: int | None = None  # the attempt that won the latest `best_of`
    was_red: bool = False
    tests: dict[str, EvidenceOfTests] = {}  # by commit, for the card's work and that of its lanes
    measurements: dict[str, CardMeasurement] = {}  # likewise
    edited: bool = False  # by a person, since its last attempt began

    finding: str = ""  # for the next read-only role
    summaries: list[str] = []
    answers: list[str] = []
    assessed: dict[str, str] = {}
    allowed: dict[str, str] = {}  # the assessments that a person has approved
    routes: list[str] = []
    result: StoredResult = None
    context: dict[str, Any] = {}

    offered: bool = False  # to an outside agent
    claimed_by: str = ""
    reported: StoredResult = None
    reported_commit: str | None = None
    runs_locally: str = ""  # the reason
    tiers: TierHistory = Field(default_factory=TierHistory)

    finished_steps: list[FinishedStep] = []  # the first of the card's steps, in order
    failed_step: FailedStep | None = None

    green: list[str] = []  # the commits in hand that have passed the gate
    last_screening: CardScreening | None = None  # which may have lapsed

    step_reworks: list[ReworkOfSteps] = []

    accepted: str | None = None  # the commit that a person passed in the auditor's place
    requested_changes: list[str] = []  # by people, which stand until a person approves the card's change

    @property
    def step_makers(self) -> list[int]:
        """The ids of the attempts that ended the steps and reworks which are in the card's change, oldest first."""
        steps = [step.attempt for step in self.finished_steps if step.commit]
        reworks = [rework.attempt for rework in self.step_reworks]
        return sorted(filter(None, (*steps, *reworks)))

    @property
    def screening(self) -> CardScreening | None:
        """The screening of the change as it stands."""
        last = self.last_screening
        return last if last and (last.commit, last.attempt) == (self.commit, self.attempt) else None

    @property
    def screening_claim(self) -> str:
        """What is said of a change that a screener has read, and no auditor has passed. Empty for any other."""
        return self.screening.words if self.screening and not self.passes else ""

    @property
    def awaits_outside_work(self) -> bool:
        return self.stage is Stage.WORK and self.offered and not (self.reported or self.runs_locally)

    @property
    def latest_tests(self) -> EvidenceOfTests | None:
        """What the tests of the card's latest work do without it, also if that work was refused."""
        return self.tests.get(self.latest_commit)

    @property
    def tests_warning(self) -> str:
        """What the latest work does to the tests that were there before it, if a reviewer should know."""
        tests = self.latest_tests
        return tests.altered.warning if tests and tests.altered else ""

    @property
    def latest_measurement(self) -> CardMeasurement | None:
        """The figures of the card's latest work, also if that work was refused."""
        return self.measurements.get(self.latest_commit)

    @property
    def latest_commit(self) -> str:
        """That of the card's latest work, also if that work was refused."""
        is_one_worker = self.stage is Stage.WORK and len(self.lanes) == 1
        return (self.lanes[0].commit if is_one_worker else self.commit) or ""

    def request_changes(self, by: str, words: str) -> None:
        """Keep what a person sent the card back with, for all its later prompts."""
        if words:
            self.requested_changes.append(f"{by} sent it back. {words}")

    def note_tests(self, commit: str, evidence: EvidenceOfTests) -> None:
        """Keep the evidence of a commit, and forget that of commits which are no longer in hand."""
        self.tests = self._still_in_hand(self.tests) | {commit: evidence}

    def note_measurement(self, commit: str, measurement: CardMeasurement) -> None:
        """Keep the figures of a commit, and forget those of commits which are no longer in hand."""
        self.measurements = self._still_in_hand(self.measurements) | {commit: measurement}

    def note_green(self, commit: str) -> None:
        """Remember that a commit has passed the gate, and forget those which are no longer in hand."""
        self.green = [each for each in self.green if each in self._in_hand - {commit}] + [commit]

    @property
    def _in_hand(self) -> set[str | None]:
        return {self.commit, *(lane.commit for lane in self.lanes)}

    def _still_in_hand(self, by_commit: dict[str, D]) -> dict[str, D]:
        return {commit: known for commit, known in by_commit.items() if commit in self._in_hand}

    def forgive(self) -> None:
        """Give the card all its attempts again."""
        self.charged = 0
        self.lost = 0
        self.unclear = 0
        self.repeats = 0
        self.subphases = 0
        self.tiers.failures = []


class MissionState(VersionedDocument):
    """What belongs to the whole mission, and to no one card."""

    plan: PlanState = PlanState.APPROVED
    planning: Progress = Field(default_factory=lambda: Progress(stage=Stage.PLAN))
    plan_summary: str = ""
    follow_ups: int = 0
    follow_ups_dropped: int = 0
    exhausted: int = 0  # cards in a row that have used all their attempts
    grants: int = 1  # of the budget
    deadline: Moment | None = None  # after which no agent runs
    seconds_allowed: float = 0  # from the submission to the first deadline, and so by each extension
    rests: dict[str, Moment] = {}  # until when, by role, for those that draw no route
    faults: dict[str, ProviderFailures] = {}  # by role, likewise
    limited: list[str] = []  # the roles whose last rest was for quota
    former_tips: list[str] = []
    waived_checks: list[str] = []  # the setup and the gate that a person has kept, though the canary refused them
    blind_guards: list[GuardKey] = []  # with no value on the baseline, while a person is asked about them
    waived_guards: list[GuardKey] = []  # those of them that a person has said to go on without
    baseline: str = ""  # the target's commit that was last merged, which the guards then measure against
    last_exhausted: str = ""  # the key of the last card that `exhausted` counts

    def is_past_deadline(self, now: datetime) -> bool:
        return self.deadline is not None and self.deadline <= now

    def coming_deadline(self, now: datetime) -> datetime | None:
        """The deadline, unless it has passed."""
        return None if self.is_past_deadline(now) else self.deadline

    def has_waived(self, guard: Guard) -> bool:
        return (guard.name, guard.command) in self.waived_guards
