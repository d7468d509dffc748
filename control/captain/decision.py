"""A decision: what is to change, and the steps that most rules share."""

from dataclasses import dataclass, field

from control.captain.progress import LaneState, MissionState, Progress, Stage
from control.captain.snapshot import Card, OpenAttempt, OpenQuestion, QuestionKind, Snapshot
from control.models.cards import CardState, Origin
from control.models.missions import MissionStatus
from runs.card.records.packet import Packet
from runs.card.settings.definition import Phase
from runs.card.settings.spec import CardSpec, Lane

_RETRY = ("retry", "cancel")
_EXHAUSTED_IN_A_ROW = 2


@dataclass(frozen=True)
class Proposal:
    spec: CardSpec
    origin: Origin
    by: int
    depth: int = 0
    assessed: dict[str, str] = field(default_factory=dict)
    is_approved: bool = False


@dataclass(frozen=True)
class Collapse:
    strands: list[LaneState]
    summary: str

    def count(self, state: str) -> int:
        return sum(strand.state == state for strand in self.strands)


@dataclass
class PendingDecision:
    snapshot: Snapshot
    card: Card | None
    progress: Progress  # the card's, or else the plan's: a copy, to be changed
    course: MissionState
    action: str = "checkpoint"
    sentences: list[str] = field(default_factory=list)

    consumed: list[OpenAttempt] = field(default_factory=list)
    fenced: list[OpenAttempt] = field(default_factory=list)  # ended here and now, whatever their runners say later
    halted: list[OpenAttempt] = field(default_factory=list)
    orders: list[Packet] = field(default_factory=list)
    collapse: Collapse | None = None
    proposals: list[Proposal] = field(default_factory=list)
    asks: list[OpenQuestion] = field(default_factory=list)
    answered: OpenQuestion | None = None
    landed: str | None = None  # the commit to move the branch to
    fate: CardState | None = None
    status: MissionStatus | None = None

    reworked: bool = False
    reclaimed: bool = False
    took_up: bool = False
    offered: bool = False

    @classmethod
    def about(cls, snapshot: Snapshot, key: str | None, action: str) -> "PendingDecision":
        card, course = snapshot.cards[key] if key else None, snapshot.course.model_copy(deep=True)
        return cls(snapshot, card, card.progress.model_copy(deep=True) if card else course.planning, course, action)

    @property
    def summary(self) -> str:
        return " ".join(self.sentences)

    @property
    def name(self) -> str:
        return f"“{self.card.key}”" if self.card else "the plan"

    @property
    def spec(self) -> CardSpec:
        assert self.card
        return self.card.spec

    @property
    def phases(self) -> list[Phase]:
        return self.snapshot.definition.phases(self.spec)

    def lane(self, strand: LaneState) -> Lane:
        return next((lane for lane in self.spec.lanes if lane.id == strand.id), Lane(id="whole"))

    def say(self, sentence: str) -> "PendingDecision":
        self.sentences.append(sentence.partition("\n")[0].rstrip(":.") + ".")
        return self

    def ask(
        self,
        topic: QuestionKind,
        text: str,
        choices: tuple[str, ...] = _RETRY,
        *,
        subject: str = "",
        of_all: bool = False,
    ) -> None:
        """A question holds its card still. One `of_all` is the mission's, and is asked once."""
        key = self.card.key if self.card and not of_all else None
        if not any(
            (ask.topic, ask.card, ask.subject) == (topic, key, subject) for ask in [*self.snapshot.asks, *self.asks]
        ):
            attempt = self.consumed[-1].id if self.consumed else None
            self.asks.append(OpenQuestion(topic, text, list(choices), key, subject, attempt))
            self.say("A person is asked.")

    def rework(self, reason: str, finding: str) -> None:
        """Back to the last writing phase, with one worker on all the work so far."""
        progress = self.progress
        writing = [number for number, phase in enumerate(self.phases[: progress.phase + 1]) if phase.writes]
        progress.stage, progress.phase = Stage.WORK, writing[-1] if writing else 0
        progress.strands = [LaneState(commit=progress.commit, reason=reason, finding=finding)]
        self.start_again()

    def start_again(self) -> None:
        """Verdicts and approvals were of the change as it was."""
        progress, self.reworked = self.progress, True
        progress.attempt += 1
        progress.passes = progress.unclear = 0
        progress.approved = progress.reported = progress.reported_commit = None
        progress.offered, progress.finding = False, ""

    def charge(self, why: str) -> None:
        limit = self.snapshot.definition.limits.max_attempts
        self.progress.charged += 1
        if self.progress.charged < limit:
            self.say(f"{self.name} goes back for rework (attempt {self.progress.attempt}).")
            return
        self.reworked = False
        self.say(f"{self.name} has used its {limit} attempts.")
        text = f"{self.name} has used its {limit} attempts. The last time, {why}"
        self.ask(QuestionKind.EXHAUSTED, text, ("retry", "fail", "cancel"))
        self.course.exhausted += 1
        if self.course.exhausted >= _EXHAUSTED_IN_A_ROW:
            self.status, self.course.exhausted = MissionStatus.PAUSED, 0
            self.say("That is two cards in a row, so the mission pauses.")

    def next_phase(self) -> None:
        progress = self.progress
        progress.strands, progress.subphases = [], 0
        if progress.phase + 1 < len(self.phases):
            progress.stage, progress.phase = Stage.WORK, progress.phase + 1
            progress.origin = progress.commit if self.phases[progress.phase].writes else progress.origin
            self.say(f"{self.name} goes on to its phase {self.phases[progress.phase].name}.")
        else:
            self.toward_landing()

    def toward_landing(self) -> None:
        progress, definition = self.progress, self.snapshot.definition
        progress.unclear, progress.finding = 0, ""
        if progress.commit is None:
            self.finish(f"{self.name} is done, with nothing to land.")
        elif progress.passes < definition.reviews(self.spec):
            progress.stage = Stage.REVIEW
            self.say(f"{self.name} goes to {'another auditor' if progress.passes else 'review'}.")
        elif definition.approval.landing and progress.approved != progress.commit:
            progress.stage = Stage.APPROVE
            text = f"May {self.name} land? The change is commit {progress.commit[:10]}."
            self.ask(QuestionKind.LANDING, text, ("approve", "rework", "cancel"), subject=progress.commit)
        else:
            progress.stage = Stage.LAND
            self.say(f"{self.name} is ready to land.")

    def finish(self, sentence: str) -> None:
        self.fate, self.course.exhausted, self.progress.context = CardState.DONE, 0, {}
        self.say(sentence)
