"""A mission's TOML."""

import difflib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Annotated, Self

from pydantic import Field, model_validator

from runs import toml_schema
from runs.agents.settings import AgentSettings
from runs.attempt.deadline import parse_deadline
from runs.attempt.guards import Guard
from runs.card.settings.spec import CardError, CardSpec, Title, check_graph
from runs.errors import ConfigError
from runs.files.documents import now
from runs.project.inheritance import Inheritance
from runs.project.screening import SCREENER, ScreeningBars
from runs.project.settings import Phase as Phase
from runs.project.settings import ProjectSettings, Prose
from runs.project.settings import RoleSettings as RoleSettings

MAX_CARDS = 5000
_STANDARD_ROLES = ("worker", "auditor", "planner", SCREENER)


class Definition(ProjectSettings):
    advice_by_slip = {
        key: f"They belong to a card: write [[cards.{key}]] below its [[cards]]." for key in ("steps", "lanes")
    }

    title: Title = ""
    goal: Prose = ""
    cards: Annotated[list[CardSpec], Field(max_length=MAX_CARDS)] = []

    @model_validator(mode="after")
    def _can_be_carried_out(self) -> Self:
        if not (self.title or self.goal):
            raise ValueError("the mission has neither a title nor a goal. Give it both")
        if self.tests_first and not self.gate:
            raise ValueError("tests_first needs a gate to run the tests. Add gate, or remove tests_first")
        self.check_cards(self.cards)
        return self

    @property
    def planner(self) -> str:
        return "planner" if "planner" in self.roles else "worker"

    @property
    def checked_by(self) -> list[str]:
        """What a change meets before it lands, in order."""
        readers = [role for role in (SCREENER, "auditor") if role in self.roles]
        return ["gate", *readers] if self.gate else readers

    @property
    def draws_routes(self) -> bool:
        """Whether any role takes its agent from the routes of a tier."""
        return any(role.ladder for role in self.roles.values())

    @property
    def doubts(self) -> list[str]:
        """Where the mission probably doesn't do what was meant."""
        return [*self._guard_doubts(), *self._screening_doubts(), *self.price_doubts(self.roles.values())]

    def price_doubts(self, agents: Iterable[AgentSettings]) -> list[str]:
        """A warning for each of these agents that the mission's caps in dollars may not hold."""
        doubts = (agent.price_doubt(self.limits.whole & self.limits.each) for agent in agents)
        return list(dict.fromkeys(filter(None, doubts)))

    def _guard_doubts(self) -> list[str]:
        if self.cards and all(card.objective for card in self.cards):
            return []
        return [
            f"The guard {guard.name} has no command, so it applies only to cards with an objective. "
            "Give it a command to hold every card to it."
            for guard in self.guards
            if not guard.command
        ]

    def _screening_doubts(self) -> list[str]:
        if SCREENER not in self.roles and self.screening != ScreeningBars():
            return ["The project's [screening] does nothing here, since there is no screener. Add [roles.screener]."]
        if self.screening.accept_below and "auditor" not in self.roles:
            return ["With no auditor, accept_below does nothing: all that the screener doesn't send back goes on."]
        return []

    def phases(self, card: CardSpec) -> list[Phase]:
        return self.pipelines[card.pipeline].phases if card.pipeline else [Phase()]

    def reviews(self, card: CardSpec) -> int:
        return int("auditor" in self.roles) if card.reviews is None else card.reviews

    def screens(self, card: CardSpec) -> bool:
        """Whether a screener reads the card's change. `reviews = 0` asks for no read of any kind."""
        return SCREENER in self.roles and card.reviews != 0

    def guards_for(self, card: CardSpec | None) -> list[Guard]:
        """Those that apply to the card, each with its command and timeout. The default is the objective's."""
        objective = card.objective if card else None
        guards = []
        for guard in self.guards:
            if guard.command:
                guards.append(guard.model_copy(update={"timeout": guard.timeout or self.gate_timeout}))
            elif objective:
                taken = {"command": objective.command, "timeout": guard.timeout or objective.timeout}
                guards.append(guard.model_copy(update=taken))
        return guards

    def check_cards(self, cards: Sequence[CardSpec]) -> None:
        """Raise CardError for cards that this mission couldn't carry out."""
        if twice := [key for key, times in Counter(card.key for card in cards).items() if times > 1]:
            raise CardError(f"two cards have the key {twice[0]}. Rename one", "key")
        check_graph({card.key: card.needs for card in cards})
        for card in cards:
            self.check_card(card)

    def check_card(self, card: CardSpec) -> None:
        """Raise CardError if the card names a pipeline or a role that this mission lacks."""
        if card.pipeline and card.pipeline not in self.pipelines:
            message = f"the card {card.key} names the pipeline {card.pipeline}. Add [pipelines.{card.pipeline}]"
            raise CardError(message, "pipeline")
        if card.tests_first and not self.gate:
            message = f"the card {card.key} has tests_first, which needs a gate to run the tests. Give the mission one"
            raise CardError(message, "tests_first")
        if card.must_gain and not self._writes(card):
            message = f"the card {card.key} changes nothing, so it can't gain. Let it write, or remove its objective"
            raise CardError(message, "objective")
        for role in _roles_of(card):
            self._require_role(card, role, "roles")
        if card.reviews:
            self._require_role(card, "auditor", "reviews")

    def _writes(self, card: CardSpec) -> bool:
        has_a_writer = not card.lanes or any(lane.writes for lane in card.lanes)
        return has_a_writer and any(phase.writes for phase in self.phases(card))

    def _require_role(self, card: CardSpec, role: str, key: str) -> None:
        if role not in self.roles:
            raise CardError(f"the card {card.key} needs the role {role}. Add [roles.{role}]", key)


def parse_definition(
    text: str,
    source: object,
    inheritance: Inheritance | None = None,
    check_role: Callable[[Definition, str], None] = lambda definition, name: None,
) -> Definition:
    """Read and check a mission's TOML, on top of what it inherits. `check_role` may refuse a role."""
    own = toml_schema.parse_toml(text, source)
    inheritance = inheritance or Inheritance()
    with inheritance.blamed_unless_in(own):
        definition = toml_schema.validate_strictly(Definition, inheritance.under(own), source)
        _require_time_left(definition, source)
    if not definition.cards and not (definition.goal and "worker" in definition.roles):
        message = "with no [[cards]], a mission needs a goal to plan for and [roles.worker]."
        raise ConfigError(message, "goal", source=source, place="")
    own_roles = own.get("roles", {})
    needed = _needed_roles(definition)
    _require_used(own_roles, needed, source)
    if "screening" in own and SCREENER not in definition.roles:
        message = "[screening] sets the bars for a screener, and there is none. Add [roles.screener], or remove it."
        raise ConfigError(message, "screening", source=source, place="")
    fit = {}
    for name, role in definition.roles.items():
        try:
            with inheritance.blamed_unless_in(own):
                if not role.ladder:
                    role.require_metered(definition.limits.whole & definition.limits.each, source, "limits")
                check_role(definition, name)
        except ConfigError:
            # A spare role of the project's is left out, so that no later card can take up one that isn't fit.
            if name in needed or name in own_roles:
                raise
        else:
            fit[name] = role
    return definition.model_copy(update={"roles": fit})


def _require_time_left(definition: Definition, source: object) -> None:
    deadline = definition.limits.deadline
    if deadline and parse_deadline(deadline, now()) <= now():
        message = f'{deadline!r} has passed. Give a time that is still to come, or a duration such as "8h".'
        raise ConfigError(message, "limits.deadline", source=source)


def _needed_roles(definition: Definition) -> set[str]:
    """The roles that the mission will call on, as far as can be told before it starts."""
    if not definition.cards:
        return set(_STANDARD_ROLES)
    needed = {role for card in definition.cards for role in _roles_of(card)}
    if any(definition.reviews(card) for card in definition.cards):
        needed.add("auditor")
    if any(definition.screens(card) for card in definition.cards):
        needed.add(SCREENER)
    return needed


def _require_used(roles: Mapping[str, object], needed: set[str], source: object) -> None:
    """Refuse a role that nothing calls on. A misspelt auditor would otherwise let every card land unreviewed."""
    for name in roles:
        if name not in (*_STANDARD_ROLES, *needed):
            nearest = difflib.get_close_matches(name.lower(), _STANDARD_ROLES, n=1, cutoff=0)[0]
            message = f"no card uses the role {name!r}. Did you mean {nearest!r}?"
            raise ConfigError(message, "roles", source=source, place="")


def _roles_of(card: CardSpec) -> Iterator[str]:
    if not (card.script or card.is_external):
        yield from card.roles or ["worker"]
        yield from (lane.role for lane in card.lanes if lane.role)
