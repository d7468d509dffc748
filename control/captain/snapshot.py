"""All that a decision may depend on."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from control.models.cards import SETTLED, CardState, parse_spec
from control.models.progress import MissionState, Progress
from control.models.questions import QuestionKind, Subject
from control.models.step_progress import with_remainders
from runs.agents.budget import Caps
from runs.agents.usage import Charge
from runs.attempt.back_off import ProviderFailures
from runs.card.records.packet import End, Kind, Report
from runs.card.settings.definition import Definition
from runs.card.settings.spec import CardSpec

_ENDS_BY_THE_CHECKS = (End.GATE_RED, End.BASE_RED, End.BAD_CHECKS, End.LOST)  # the last, when setup fails


@dataclass(frozen=True)
class Card:
    """A card's row. Its JSON is parsed only when asked for, since a decision looks into a few of perhaps thousands."""

    id: int
    key: str
    title: str
    state: str
    needed: str = ""  # the column `needs`
    written: str = ""
    remembered: str = ""  # the column `progress`
    depth: int = 0
    taken_up: bool = True
    merges: str = ""  # the commit that it brings in, if that is its job
    merges_from: str = ""
    source: str = ""  # the comment or the check on a pull request that it answers
    source_url: str = ""  # of that, or of its issue
    replays: str = ""
    remainder: str = ""  # the key of the card with the steps that it didn't land

    @cached_property
    def spec(self) -> CardSpec:
        return parse_spec(self.written)

    @cached_property
    def progress(self) -> Progress:
        return Progress.parse(self.remembered)

    @property
    def has_started(self) -> bool:
        return bool(self.remembered)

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
    has_former_checks: bool = False  # it has reported, and the gate or setup has been corrected since it began
    waits_for: str = ""  # completes "it waits for", while it isn't moving
    waits_for_a_person: bool = False  # to end that wait
    dealt_at: datetime | None = None
    tier: str = ""
    is_gated: bool = True  # a commit that it completes has passed the gate

    @property
    def is_outdated(self) -> bool:
        """Whether its end rests on checks that have been corrected since.

        Work that passed them stands, since it meets today's when it lands.
        """
        if not (self.has_former_checks and self.report):
            return False
        return self.kind is Kind.LAND or self.report.end in _ENDS_BY_THE_CHECKS


@dataclass(frozen=True)
class OpenQuestion:
    """A question that waits for its answer or, once it has a `choice`, is yet to be acted on."""

    kind: QuestionKind
    text: str
    choices: list[str]
    card: str | None = None
    about: Subject = field(default_factory=Subject)
    attempt: int | None = None
    id: int = 0
    choice: str = ""
    answer: str = ""
    by: str = ""


@dataclass(frozen=True)
class MissionSnapshot:
    """One mission at one moment."""

    now: datetime
    mission: int
    branch: str
    epoch: int
    status: str
    definition: Definition
    mission_state: MissionState
    tip: str
    cards: dict[str, Card]  # in the team's order
    attempts: list[OpenAttempt] = field(default_factory=list)
    questions: list[OpenQuestion] = field(default_factory=list)
    charged: Charge = field(default_factory=Charge)
    max_charge: Charge = field(default_factory=Charge)  # of any one attempt
    tiers: frozenset[str] = frozenset()  # those with a route that is switched on
    baseline: str = ""  # the commit that the mission began on, or that it last merged from its target
    routes_off: dict[str, ProviderFailures] = field(default_factory=dict)  # by name, with what they were given up for
    target: str = ""
    pushes_each_landing: bool = False
    is_mending: bool = False  # its branch is an experiment's

    @cached_property
    def open_merges(self) -> list[Card]:
        """The cards that are yet to bring in a commit of others, oldest first."""
        cards = (card for card in self.cards.values() if card.merges and card.state not in SETTLED)
        return sorted(cards, key=lambda card: card.id)

    @cached_property
    def attempts_of(self) -> dict[str | None, list[OpenAttempt]]:
        """The open attempts by their card's key. The planner's are under None."""
        found = defaultdict(list)
        for attempt in self.attempts:
            found[attempt.card].append(attempt)
        return dict(found)

    @cached_property
    def held_by_a_question(self) -> set[str | None]:
        """The keys of the cards with an open question, and None if the mission itself has one."""
        return {question.card for question in self.questions}

    @property
    def cap(self) -> Caps:
        """The budget, with every extension that a person has granted."""
        return self.definition.limits.whole.times(self.mission_state.grants)

    @property
    def is_past_deadline(self) -> bool:
        return self.mission_state.is_past_deadline(self.now)

    @property
    def end_of_spending(self) -> str | None:
        """Why no agent may run, if none may."""
        if self.is_past_deadline:
            return f"the deadline has passed ({self.mission_state.deadline:%Y-%m-%d %H:%M:%S} UTC)"
        reached = self.cap.reached(self.charged)
        return f"the budget is spent ({reached})" if reached else None

    def needs_met(self, card: Card) -> bool:
        """Merges of the target also wait for each other, so that no conflict is resolved twice."""
        if card.merges and not self._merges_the_remotes_branch(card):
            earlier = (each for each in self.open_merges if each.id < card.id)
            if any(each.merges_from == card.merges_from for each in earlier):
                return False
        return all(self.cards[need].state == CardState.DONE for need in self.needs_of(card))

    def needs_of(self, card: Card) -> list[str]:
        """The keys of its needs, with the remainders of those that have landed only in part."""
        return with_remainders(card.key, card.needs, lambda key: self.cards[key].remainder)

    def waits_for_the_remotes_commits(self, card: Card) -> bool:
        """Whether the card's landing couldn't be pushed until another card has merged the remote's branch."""
        latest = next(filter(self._merges_the_remotes_branch, reversed(self.open_merges)), card)
        return self.pushes_each_landing and latest.id != card.id

    def _merges_the_remotes_branch(self, card: Card) -> bool:
        return card.merges_from.endswith(f"/{self.branch}")

    def can_call_on(self, role: str, tier: str = "") -> bool:
        """Whether the role has an agent that is neither switched off nor resting, on this tier or else its first."""
        if ladder := self.definition.roles[role].ladder:
            return (tier or ladder[0]) in self.tiers
        is_off = any(question.about.role == role for question in self.questions)
        return not is_off and self.mission_state.rests.get(role, self.now) <= self.now
