"""A decision: what is to change, and the steps that most rules share.

A card runs again through `rework` (one worker on all of it) or `fan_in.redo_lanes` (only some lanes). `charge` then
counts that against the card's attempts.
"""

from dataclasses import dataclass, field
from enum import StrEnum

from django.utils.text import capfirst

from control.captain import remainders, stepping
from control.captain.snapshot import Card, MissionSnapshot, OpenAttempt, OpenQuestion
from control.captain.tiers import CardTiers, Shortfall
from control.models.cards import CardState, Origin
from control.models.missions import MissionStatus, PauseCause
from control.models.progress import LANE_ENDS, LaneState, MissionState, Progress, Stage
from control.models.questions import QuestionKind, Subject
from control.models.step_outline import part_words, step_in_hand
from control.models.tier_history import TierMove
from runs.card.records.packet import Packet
from runs.card.settings.card_steps import PlacedStep
from runs.card.settings.definition import Phase
from runs.card.settings.spec import CardSpec, Lane
from runs.project.screening import ScreenOutcome

RETRIES_WHEN_UNCLEAR = 2  # before a person is asked
_MOST_REPEATS = 6  # in a row, for each lane
_IF_A_STEP_FAILS = (
    "A step is held up. Fail gives up this step: those before it go on to land, and the rest is proposed as a card."
)
_EXHAUSTED_CARDS_THAT_PAUSE = 2  # in a row


class Action(StrEnum):
    """What a decision does, as its exported file names it."""

    CHECKPOINT = "checkpoint"
    ANSWER = "answer"
    HALT = "halt"
    RECLAIM = "reclaim"
    TAKE_RESULT = "take_result"
    COLLAPSE = "collapse"
    REWORK = "rework"
    TAKE_UP = "take_up"
    DISPATCH = "dispatch"
    ASK = "ask"
    PLAN = "plan"
    LAND = "land"
    RESOLVE = "resolve"
    CANCEL = "cancel"


@dataclass(frozen=True)
class Proposal:
    """A card that an agent proposes."""

    spec: CardSpec
    origin: Origin
    by: int | None  # the attempt
    depth: int = 0
    assessed: dict[str, str] = field(default_factory=dict)
    is_approved: bool = False


@dataclass(frozen=True)
class CollapsedLanes:
    """The lanes as they stood at their fan-in."""

    lanes: list[LaneState]
    summary: str

    def count(self, state: str) -> int:
        return sum(lane.state == state for lane in self.lanes)

    @property
    def counts(self) -> dict[str, int]:
        """How many lanes ended in each way."""
        return {end.value: self.count(end) for end in LANE_ENDS}


@dataclass
class PendingDecision:
    """What a rule wants changed. Nothing happens until `writing.write` turns it into rows."""

    snapshot: MissionSnapshot
    card: Card | None
    progress: Progress  # the card's, or else the plan's: a copy, to be changed
    mission_state: MissionState  # a copy too
    action: Action = Action.CHECKPOINT
    sentences: list[str] = field(default_factory=list)

    consumed: list[OpenAttempt] = field(default_factory=list)  # whose reports it acts on
    fenced: list[OpenAttempt] = field(default_factory=list)  # ended here and now, whatever their runners say later
    halted: list[OpenAttempt] = field(default_factory=list)  # asked to stop
    orders: list[Packet] = field(default_factory=list)  # the attempts to start
    collapse: CollapsedLanes | None = None
    proposals: list[Proposal] = field(default_factory=list)
    questions: list[OpenQuestion] = field(default_factory=list)
    answered: OpenQuestion | None = None
    landed: str | None = None  # the commit to move the branch to
    final_state: CardState | None = None  # if the card is settled
    status: MissionStatus | None = None

    reworked: bool = False
    reclaimed: bool = False
    took_up: bool = False
    offered: bool = False
    pause_cause: PauseCause | None = None
    also_offered: list["PendingDecision"] = field(default_factory=list)  # of which only the cards are written
    remainder: str = ""  # the key of the card that it proposes for the steps that don't land
    by: str = ""  # the person whose word it carries out

    @classmethod
    def about(cls, snapshot: MissionSnapshot, key: str | None, action: Action) -> "PendingDecision":
        """A decision that changes nothing yet, about a card or, with no key, about the plan or the whole mission."""
        mission_state = snapshot.mission_state.model_copy(deep=True)
        if not key:
            return cls(snapshot, None, mission_state.planning, mission_state, action)
        card = snapshot.cards[key]
        return cls(snapshot, card, card.progress.model_copy(deep=True), mission_state, action)

    @property
    def summary(self) -> str:
        return " ".join(self.sentences)

    @property
    def name(self) -> str:
        return f"“{self.card.key}”" if self.card else "the plan"

    def name_of_lane(self, lane_id: str) -> str:
        if self.step:
            return f"step “{self.step.key}” of {self.name}"
        return f"lane {lane_id} of {self.name}" if lane_id else self.name

    @property
    def step(self) -> PlacedStep | None:
        """The card's step in hand, if it has one."""
        return step_in_hand(self.card.spec, self.progress) if self.card else None

    @property
    def spec(self) -> CardSpec:
        assert self.card
        return self.card.spec

    @property
    def is_a_replay(self) -> bool:
        """Whether the card is to put the branch's new work on top of another commit."""
        return bool(self.card and self.card.replays)

    @property
    def is_a_bare_merge(self) -> bool:
        """Whether the card is to land git's own merge of a commit, which no worker has touched."""
        return bool(self.card and self.card.merges) and self.progress.stage is Stage.LAND and not self.progress.commit

    @property
    def phases(self) -> list[Phase]:
        return self.snapshot.definition.phases(self.spec)

    @property
    def phase(self) -> Phase:
        """The phase in hand."""
        return self.phases[self.progress.phase]

    def lane_spec(self, lane: LaneState) -> Lane:
        """The lane as it was written. A try of a `best_of`, or a card with no lanes, is one lane for the whole card."""
        return next((written for written in self.spec.lanes if written.id == lane.id), Lane(id="whole"))

    @property
    def is_external(self) -> bool:
        """Whether the card's work is left to an outside agent."""
        return self.spec.is_external and not self.progress.runs_locally

    @property
    def tiers(self) -> CardTiers:
        return CardTiers(self.snapshot.definition, self.progress)

    def role_of(self, lane: LaneState) -> str:
        """The lane's own role, or else the card's roles in turn. Empty if no agent of Pawl's does the work."""
        if self.spec.script or self.is_external:
            return ""
        roles = self.spec.roles or ["worker"]
        place = next((number for number, each in enumerate(self.progress.lanes) if each.id == lane.id), 0)
        return self.lane_spec(lane).role or roles[place % len(roles)]

    def say_of_move(self, move: TierMove) -> None:
        self.say(f"On {self.name}, the {move.role} moves up from {move.left} to {move.reached}, since {move.why}.")

    def say(self, sentence: str) -> "PendingDecision":
        """Add the sentence's first line to the summary."""
        self.sentences.append(sentence.partition("\n")[0].rstrip(":.") + ".")
        return self

    def ask_person(
        self,
        kind: QuestionKind,
        text: str,
        choices: tuple[str, ...] = ("retry", "cancel"),
        *,
        about: Subject | None = None,
        for_mission: bool = False,
    ) -> None:
        """Ask a question, unless the same one is open. It holds its card still, unless it is `for_mission`.

        All of `text` after its first line is shown as a quotation, so Pawl's own words belong in that line.
        """
        key = self.card.key if self.card and not for_mission else None
        about = about or Subject()
        for question in (*self.snapshot.questions, *self.questions):
            if question.kind == kind and question.card == key and question.about == about:
                return
        if key and stepping.can_give_up(self):
            choices = (*choices[:-1], "fail", choices[-1])
            text = f"{_IF_A_STEP_FAILS} {text}"
        attempt = self.consumed[-1].id if self.consumed else None
        self.questions.append(OpenQuestion(kind, text, list(choices), key, about, attempt))
        self.say("A person is asked.")

    def rework(self, reason: str, finding: str) -> None:
        """Send the card back to its last writing phase, with one worker on all the work so far."""
        progress = self.progress
        writing = [number for number, phase in enumerate(self.phases[: progress.phase + 1]) if phase.writes]
        progress.stage = Stage.WORK
        progress.phase = writing[-1] if writing else 0
        progress.lanes = [LaneState(commit=progress.commit, reason=reason, finding=finding)]
        self.start_again()

    def start_again(self) -> None:
        """Begin the card's next attempt. Verdicts and approvals lapse, since they were of the change as it was."""
        self.reworked = True
        progress = self.progress
        progress.attempt += 1
        progress.cut_short = {}
        progress.passes = 0
        progress.unclear = 0
        progress.approved = None
        progress.accepted = None
        progress.reported = None
        progress.reported_commit = None
        progress.offered = False
        progress.finding = ""

    def charge(self, why: str, at_fault: list[LaneState] | None = None) -> None:
        """Count an attempt against the card. If it has none left, it moves up a tier, or else a person is asked.

        `at_fault` are the lanes that fell short, if not all did.
        """
        limit = self.snapshot.definition.limits.max_attempts
        self.progress.charged += 1
        for move in self.tiers.after_charge([self._shortfall_of(lane) for lane in at_fault or self.progress.lanes]):
            self.say_of_move(move)
        if self.progress.charged < limit:
            self.say(f"{self.name} goes back for rework (attempt {self.progress.attempt}).")
            return
        self.reworked = False
        attempts = "only attempt" if limit == 1 else f"{limit} attempts"
        used = f"{capfirst(self.name_of_lane(''))} has used its {attempts}."
        self.say(used)
        if stepping.can_give_up(self):
            stepping.give_up(self, why)
            return
        text = f"{used} The last time, {why}"
        self.ask_person(QuestionKind.EXHAUSTED, text, ("retry", "fail", "cancel"))
        if self.card:
            self._count_as_exhausted(self.card.key)

    def _count_as_exhausted(self, key: str) -> None:
        """Pause the mission at the second card in a row. One that a person retries in vain is still one card."""
        state = self.mission_state
        if state.exhausted and state.last_exhausted == key:
            return
        state.last_exhausted = key
        state.exhausted += 1
        if state.exhausted >= _EXHAUSTED_CARDS_THAT_PAUSE:
            state.exhausted = 0
            self.status = MissionStatus.PAUSED
            self.pause_cause = PauseCause.EXHAUSTED
            self.say("That is two cards in a row, so the mission pauses.")

    def _shortfall_of(self, lane: LaneState) -> Shortfall:
        """A lane that a rework has just made has no end, and takes that of the attempt which sent the card back."""
        report = self.consumed[-1].report if self.consumed else None
        end = lane.end or (report.end if report else None)
        return Shortfall(self.role_of(lane), lane.finding, lane=lane.id, end=end, words=lane.summary)

    def repeat(self, why: str) -> None:
        """Count an attempt that runs again at no charge to the card. If that keeps happening, a person is asked."""
        progress = self.progress
        progress.repeats += 1
        if progress.repeats >= _MOST_REPEATS * max(len(progress.lanes), 1):
            text = f"{progress.repeats} attempts in a row on {self.name} were cut short. The last time: {why}"
            self.ask_person(QuestionKind.STOPPED, text)

    def next_phase(self) -> None:
        """Go on to the next phase or, after the last, toward landing."""
        progress = self.progress
        progress.lanes = []
        progress.cut_short = {}
        progress.subphases = 0
        if progress.phase + 1 >= len(self.phases):
            self.toward_landing()
            return
        progress.stage = Stage.WORK
        progress.phase += 1
        if self.phase.writes:
            progress.origin = progress.commit
        self.say(f"{self.name} goes on to its phase {self.phase.name}.")

    def toward_landing(self) -> None:
        """Go to the first of these that the card still needs: screening, review, a person's approval, landing."""
        progress = self.progress
        definition = self.snapshot.definition
        progress.unclear = 0
        progress.finding = ""
        is_approved = progress.approved == progress.commit
        is_screened = progress.screening is not None and progress.screening.outcome is ScreenOutcome.ACCEPTED
        is_accepted = is_screened or progress.accepted == progress.commit
        if progress.commit is None:
            self.finish(f"{self.name} is done, with nothing to land.")
        elif definition.screens(self.spec) and progress.commit in progress.green and not progress.screening:
            progress.stage = Stage.SCREEN
            self.say(f"{self.name} goes to the screener.")
        elif progress.passes < definition.reviews(self.spec) and not (is_accepted or is_approved):
            progress.stage = Stage.REVIEW
            self.say(f"{self.name} goes to {'another auditor' if progress.passes else 'review'}.")
        elif definition.approval.landing and not is_approved:
            progress.stage = Stage.APPROVE
            text = f"May {self.name} land? The change is commit {progress.commit[:10]}."
            if progress.failed_step:
                text += f" It is only {part_words(self.spec, progress)}."
            if progress.tests_warning:
                text += f"\n{progress.tests_warning}"
            about = Subject(commit=progress.commit)
            self.ask_person(QuestionKind.LANDING, text, ("approve", "rework", "cancel"), about=about)
        else:
            progress.stage = Stage.LAND
            self.say(f"{self.name} is ready to land.")

    def finish(self, sentence: str) -> None:
        """Settle the card as done."""
        self.final_state = CardState.DONE
        self.mission_state.exhausted = 0
        self.progress.context = {}
        self.say(sentence)
        stepping.note_landing(self)
        if self.progress.failed_step:
            self._propose_the_remainder()

    def _propose_the_remainder(self) -> None:
        """No cap on follow-ups holds it back, and only a person approves it."""
        assert self.card
        spec = remainders.remainder_of(self.spec, self.progress, self.snapshot.cards)
        by = self.consumed[-1].id if self.consumed else None
        self.proposals.append(Proposal(spec, Origin.FOLLOW_UP, by, self.card.depth))
        self.remainder = spec.key
        part = part_words(self.spec, self.progress)
        self.say(f"That is only {part}. The rest is proposed as “{spec.key}”.")
