"""What the captain remembers between decisions."""

from enum import StrEnum
from typing import Any, Literal

from pydantic import Field

from runs.card.records.packet import End
from runs.card.records.results import WorkerResult
from runs.files.documents import Document, Moment


class Stage(StrEnum):
    PLAN = "plan"
    WORK = "work"
    CHOOSE = "choose"
    COMBINE = "combine"
    REVIEW = "review"
    APPROVE = "approve"
    LAND = "land"


class LaneState(Document):
    """One lane of the phase in hand. A card without lanes has one, with no id."""

    id: str = ""
    state: Literal["todo", "recover", "completed", "failed", "cancelled"] = "todo"
    commit: str | None = None
    attempt: int | None = None
    end: End | None = None
    summary: str = ""
    score: float | None = None
    reason: str = ""
    finding: str = ""
    result: WorkerResult | None = None
    crashed: bool = False  # and the card is yet to be charged for it

    @property
    def has_ended(self) -> bool:
        return self.state not in ("todo", "recover")


class Progress(Document):
    stage: Stage = Stage.WORK
    phase: int = 0
    strands: list[LaneState] = []
    commit: str | None = None  # the card's work so far
    origin: str | None = None  # that work when the latest writing phase began

    attempt: int = 1
    generation: int = 1
    charged: int = 0
    lost: int = 0
    unclear: int = 0
    subphases: int = 0
    passes: int = 0  # verdicts of DONE on `commit`
    approved: str | None = None  # the commit that a person approved
    winner: int | None = None  # the attempt that won the latest `best_of`
    was_red: bool = False
    edited: bool = False

    finding: str = ""  # for the next read-only role
    summaries: list[str] = []
    answers: list[str] = []
    assessed: dict[str, str] = {}
    allowed: dict[str, str] = {}
    routes: list[str] = []
    result: WorkerResult | None = None
    context: dict[str, Any] = {}

    offered: bool = False
    claimed_by: str = ""
    reported: WorkerResult | None = None
    reported_commit: str | None = None
    runs_locally: str = ""  # the reason

    def forgive(self) -> None:
        self.charged = self.lost = self.unclear = self.subphases = 0


class MissionState(Document):
    plan: Literal["wanted", "proposed", "approved"] = "approved"
    planning: Progress = Field(default_factory=lambda: Progress(stage=Stage.PLAN))
    plan_summary: str = ""
    follow_ups: int = 0
    follow_ups_dropped: int = 0
    exhausted: int = 0  # cards in a row
    grants: int = 1  # of the budget
    rests: dict[str, Moment] = {}  # by role, for those that draw no route
    faults: dict[str, int] = {}
    limited: list[str] = []  # the roles whose last rest was for quota
    former_tips: list[str] = []
