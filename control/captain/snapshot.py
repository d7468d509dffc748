"""All that a decision may depend on."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from functools import cached_property

from control.captain.progress import MissionState, Progress
from control.models.cards import CardState
from runs.agents.budget import Caps
from runs.agents.usage import Charge
from runs.attempt.budget_share import Funds
from runs.card.records.packet import Kind, Report
from runs.card.settings.definition import Definition
from runs.card.settings.spec import CardSpec


@dataclass(frozen=True)
class Card:
    """Its JSON is parsed only when asked for, since a decision looks into a few of perhaps thousands."""

    id: int
    key: str
    title: str
    state: str
    needed: str = ""
    written: str = ""
    remembered: str = ""
    depth: int = 0
    taken_up: bool = True

    @cached_property
    def spec(self) -> CardSpec:
        return CardSpec.model_validate_json(self.written)

    @cached_property
    def progress(self) -> Progress:
        return Progress.model_validate_json(self.remembered or "{}")

    @property
    def needs(self) -> list[str]:
        return self.needed.split()


@dataclass(frozen=True)
class OpenAttempt:
    """An attempt that is in flight or, once it has a report, is yet to be acted on."""

    id: int
    number: int
    card: str | None
    kind: Kind
    lane: str = ""
    phase: str = ""
    role: str = ""
    route: str = ""
    base: str = ""
    halt: str = ""
    wants: tuple[str, ...] = ()  # labels, while no worker has it
    report: Report | None = None


class QuestionKind(StrEnum):
    EXHAUSTED = "exhausted"
    BLOCKED = "blocked"
    NOTHING_TO_DO = "nothing_to_do"
    BASE_RED = "base_red"
    STOPPED = "stopped"
    MACHINE = "machine"
    UNCLEAR = "unclear"
    IMPOSSIBLE = "impossible"
    CHOOSE = "choose"
    GUARDRAILS = "guardrails"
    LANDING = "landing"
    ROUTE = "route"
    BUDGET = "budget"
    UNMETERED = "unmetered"


@dataclass(frozen=True)
class OpenQuestion:
    topic: QuestionKind
    text: str
    choices: list[str]
    card: str | None = None
    subject: str = ""
    attempt: int | None = None
    id: int = 0
    choice: str = ""
    answer: str = ""
    by: str = ""


@dataclass(frozen=True)
class Snapshot:
    now: datetime
    mission: int
    branch: str
    epoch: int
    status: str
    definition: Definition
    course: MissionState
    tip: str
    cards: dict[str, Card]  # in the team's order
    tries: list[OpenAttempt] = field(default_factory=list)
    asks: list[OpenQuestion] = field(default_factory=list)
    charged: Charge = field(default_factory=Charge)
    dearest: Charge = field(default_factory=Charge)
    tiers: frozenset[str] = frozenset()  # those with a route that is switched on
    held: list[Charge] = field(default_factory=list)  # what each agent in flight may still spend
    stops_mid_run: bool = False  # every one of its agents can be held to a share of the budget

    @cached_property
    def tries_of(self) -> dict[str | None, list[OpenAttempt]]:
        found = defaultdict(list)
        for one in self.tries:
            found[one.card].append(one)
        return dict(found)

    @cached_property
    def asked(self) -> set[str | None]:
        return {ask.card for ask in self.asks}

    @property
    def cap(self) -> Caps:
        whole, grants = self.definition.limits.whole, self.course.grants
        return Caps(whole.usd and whole.usd * grants, whole.tokens and whole.tokens * grants)

    @property
    def funds(self) -> Funds:
        return Funds(self.cap, self.charged, self.dearest, self.held)

    def needs_met(self, card: Card) -> bool:
        return all(self.cards[need].state == CardState.DONE for need in card.needs)

    def can_call_on(self, role: str) -> bool:
        if tier := self.definition.roles[role].tier:
            return tier in self.tiers
        is_off = any(ask.topic is QuestionKind.ROUTE and ask.subject == f"role:{role}" for ask in self.asks)
        return not is_off and self.course.rests.get(role, self.now) <= self.now
