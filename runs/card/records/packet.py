"""packet.json, which is all that an attempt is told, and result.json, which is all that it tells."""

from datetime import datetime
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from runs.agents.budget import Caps
from runs.agents.conversation import Conversation
from runs.agents.extraction import Weights
from runs.agents.failures import Failure
from runs.agents.settings import AgentSettings
from runs.agents.usage import Charge, Spend
from runs.attempt.guards import Guard
from runs.attempt.pacing.settings import Pacing
from runs.attempt.settings import CheckoutSettings
from runs.card.records.earlier_turn import EarlierTurn
from runs.card.records.evidence import EvidenceOfTests
from runs.card.records.measurement import CardMeasurement
from runs.card.records.results import WorkerResult
from runs.card.records.step_orders import StepOrder
from runs.card.settings.definition import Definition, Phase
from runs.card.settings.spec import CardObjective
from runs.files.documents import Document, Moment
from runs.git.remote import clone_path
from runs.stored import AsStored


class Kind(StrEnum):
    PLAN = "plan"
    WORK = "work"
    REVIEW = "review"
    RECOVER = "recover"
    LAND = "land"
    SCREEN = "screen"


class End(StrEnum):
    COMPLETE = "complete"  # of any kind: a phase, a plan, a verdict of DONE, a merge with a green gate
    PARTIAL = "partial"  # a subphase; or half-done work, by a recovery read
    FAILED = "failed"
    BLOCKED = "blocked"
    NOTHING_TO_DO = "nothing_to_do"
    GATE_RED = "gate_red"
    BASE_RED = "base_red"
    CONFLICT = "conflict"
    RETRY = "retry"
    IMPOSSIBLE = "impossible"
    UNCLEAR = "unclear"
    CRASHED = "crashed"
    PROVIDER = "provider"
    LOST = "lost"
    STOPPED = "stopped"
    BAD_CHECKS = "bad_checks"  # the canary refused them, or a guard has no value on the baseline


class Halt(StrEnum):
    """Why an attempt is asked to stop. Only a person's stop needs a person to say what comes next."""

    PERSON = "person"
    BUDGET = "budget"  # of money or of time
    HOLD = "hold"


class Budgets(Document):
    """How long an attempt may take, and what its agent may spend."""

    seconds: float
    usd: float | None = None
    tokens: int | None = None
    stand_in: Charge = Charge()
    share: Caps = Caps()  # of the mission's budget or the route's. An agent that is cut off there is not at fault
    deadline: Moment | None = None  # the mission's. The runner keeps it too, since the server may be away by then
    pacing: Pacing | None = None

    @property
    def caps(self) -> Caps:
        return Caps(self.usd, self.tokens)

    def is_past_deadline(self, now: datetime) -> bool:
        return self.deadline is not None and self.deadline <= now

    def limit_to_share(self, share: Caps) -> None:
        """Lower the agent's caps to its share of a budget that others draw on too."""
        self.share &= share
        self.limit_to(share)

    def limit_to(self, caps: Caps) -> None:
        """Lower the agent's caps to these, where they are lower."""
        caps &= self.caps
        self.usd = caps.usd
        self.tokens = caps.tokens


class Checks(Document):
    """The mission's commands."""

    setup: str = ""
    setup_timeout: float = 60
    teardown: str = ""
    teardown_timeout: float = 60
    gate: str = ""
    gate_timeout: float = 60
    keep_paths: list[str] = []
    sandbox_paths: list[str] | None = None  # None for no sandbox
    checkout: Annotated[CheckoutSettings, AsStored] = CheckoutSettings()
    refusal_waived: bool = False  # a person has said to go on, whatever the canary finds

    @classmethod
    def of(cls, definition: Definition) -> Self:
        return cls(
            setup=definition.setup,
            setup_timeout=definition.setup_timeout,
            teardown=definition.teardown,
            teardown_timeout=definition.teardown_timeout,
            gate=definition.gate,
            gate_timeout=definition.gate_timeout,
            keep_paths=definition.keep_paths,
            checkout=definition.checkout,
        )


class Protection(Document):
    """Which files a card may not change: those that its checks name, unless its own paths do too."""

    commands: list[str] = []  # the gate, and then the objective's
    guards: dict[str, str] = {}  # their commands, by name
    exempt_paths: list[str] = []


class Packet(Document):
    version: int = 1
    mission: int
    card: str
    kind: Kind
    attempt: int = 1
    max_attempts: int = 3
    generation: int = 1
    epoch: int = 1
    lane: str = ""
    phase: Annotated[Phase, AsStored] = Field(default_factory=Phase)

    repository: str = ""  # empty on a machine that must clone it
    remote: str = ""  # what carries commits between machines
    branch: str
    base: str  # the mission's tip
    baseline: str = ""  # the commit that the mission began on, or that it last merged from its target
    former_tips: list[str] = []  # from before a person moved the branch
    work: dict[str, str] = {}  # the commits to go on from, read or merge, by lane
    origin: str | None = None  # the card's work when this phase began
    pin: str = ""  # the ref that holds what this attempt makes
    resumes: int | None = None  # the first of the attempts in a row before this one that were cut short
    answers: str = ""  # the folder of refs in which it and they keep their agent's answer

    goal: str = ""
    rules: str = ""
    variables: dict[str, Any] = {}
    title: str = ""
    brief: str = ""
    acceptance: str = ""
    paths: list[str] = []  # that all the card's work must keep to
    lane_paths: list[str] = []  # and this attempt's own
    protection: Protection = Protection()
    briefing: dict[str, str] = {}  # further sections of the prompt, by heading
    reason: str = ""
    finding: str = ""
    message: str = ""  # of the commit to land; empty when lanes are only being combined

    route: str | None = None
    role: str = ""
    tier: str = Field(default="", exclude_if=lambda tier: not tier)  # whose routes it draws
    agent: Annotated[AgentSettings | None, AsStored] = None
    script: str = ""
    reported: Annotated[WorkerResult | None, AsStored] = None  # by an outside agent, of the commit in `work`
    budgets: Budgets
    checks: Checks = Checks()
    gated: bool = True
    was_red: bool = False
    must_answer: bool = False  # the last result couldn't be read, so none is inferred now
    tries_tests: bool = False  # after a green gate, the commit's tests are run without the rest of it
    tests_first: bool = False  # and they must fail there
    objective: Annotated[CardObjective | None, AsStored] = None
    must_gain: bool = False  # else the objective only ranks
    scores: bool = True  # this attempt's commit is measured by the objective, if there is one
    guards: Annotated[list[Guard], AsStored] = []  # each with its command and timeout
    checks_guards: bool = False  # this attempt's commit is held to them
    measured: CardMeasurement | None = None  # of the work that is to land
    extraction: Annotated[Weights, AsStored] = Field(default_factory=Weights)
    context: dict[str, Any] = {}
    target: str = ""  # the branch that the mission's work returns to
    merges: str = ""  # the commit that the card brings in, if that is its job
    merges_from: str = ""  # that commit's branch
    replays_since: str = ""  # if set, nothing is merged: the branch's work after this commit goes on top of that one
    card_step: str = ""  # the key of the card's step that it works on
    card_steps: list[StepOrder] = []  # those that are finished, and then that one
    earlier_turn: EarlierTurn | None = None  # whose conversation its worker resumes

    @property
    def root(self) -> Path:
        """Of the repository on this machine: the project's own, or a worker's clone."""
        return Path(self.repository) if self.repository else clone_path(self.remote)

    @property
    def objective_is_due(self) -> bool:
        return self.scores and self.objective is not None

    @property
    def guards_are_due(self) -> bool:
        return self.checks_guards and bool(self.guards)

    @property
    def phase_name(self) -> str:
        names = {Kind.PLAN: "plan", Kind.REVIEW: "audit", Kind.RECOVER: "recover", Kind.SCREEN: "screen"}
        return names.get(self.kind, self.phase.name)


class Report(Document):
    end: End
    notes: str = ""  # why, in words
    left_out: str = ""  # what the worker made that is no part of its change; the notes end with it
    summary: str = ""
    commit: str | None = None
    result: WorkerResult | None = None
    cards: list[dict[str, Any]] = []
    winner: str = ""
    score: float | None = None
    unit: str = Field(default="", exclude_if=lambda unit: not unit)  # of the score
    inferred: bool = False
    flaky: bool = False
    adds_nothing: bool = Field(default=False, exclude_if=lambda value: not value)  # to the work that it went on from
    refused: list[str] = []  # the setup and the gate, if the canary refused them
    blind_guards: list[str] = []  # the names of those that give no value on the baseline
    tests: EvidenceOfTests | None = None
    measurement: CardMeasurement | None = Field(default=None, exclude_if=lambda measurement: measurement is None)
    missing: list[str] = Field(default=[], exclude_if=lambda commits: not commits)  # earlier work that git has lost
    reclaimed: bool = False  # its runner died, or its agent fell silent
    blameless: bool = Field(default=False, exclude_if=lambda value: not value)  # no stronger agent would have helped
    halt: Halt | None = None  # why it stopped, where nobody had asked it to
    failure: Failure | None = None
    resets_at: Moment | None = None
    agent_exit: int | None = None
    diff_lines: int = 0
    spend: Spend = Spend()
    context: dict[str, Any] = {}
    baseline: str = Field(default="", exclude_if=lambda commit: not commit)  # for the guards, after a real merge
    step_commits: dict[str, str] = Field(default={}, exclude_if=lambda commits: not commits)  # to land, by step
    p_defect: float | None = Field(default=None, exclude_if=lambda figure: figure is None)  # a screener's
    saw_only_a_part: bool = Field(default=False, exclude_if=lambda value: not value)  # of the change, in its prompt
    conversation: Conversation | None = Field(default=None, exclude_if=lambda conversation: conversation is None)
