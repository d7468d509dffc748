"""A mission's TOML."""

import difflib
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from runs import toml_schema
from runs.agents.budget import Budget
from runs.agents.extraction import Weights
from runs.agents.settings import AgentSettings
from runs.attempt.settings import CheckoutSettings
from runs.card.settings.assessments import Approval
from runs.card.settings.spec import CardError, CardSpec, Name, Prose, Title, check_graph
from runs.errors import ConfigError
from runs.toml_schema import AnyCase, Count, Duration, Patterns, ShellText, Table, Text

MAX_CARDS = 5000
_STANDARD_ROLES = ("worker", "auditor", "planner")
Positive = Annotated[Count, Field(ge=1)]


class RoleSettings(AgentSettings):
    tier: Name | None = None

    @model_validator(mode="after")
    def _is_one_agent(self) -> Self:
        if not self.tier:
            self.require_one_program()
        elif self.command or self.preset or self.model or self.format:
            raise ValueError("a tier's routes name the program and the model. Remove those keys, or tier")
        return self

    @property
    def label(self) -> str:
        return f"a route of the tier {self.tier}" if self.tier else super().label

    def keys_over_a_route(self) -> dict[str, Any]:
        """What this role changes in the agent of a route that it draws.

        A role can add to a route, and takes nothing away: `sandbox = false` leaves the route's sandbox on. That goes
        by the values and not by the defaults, which may have changed since the role was stored.
        """
        keys = self.model_dump(mode="json", exclude={"tier"})
        if self.stdin == "none":
            del keys["stdin"]
        return {key: value for key, value in keys.items() if value}


class MissionLimits(Budget):
    max_attempts: Positive = 3
    max_parallel: Positive = 4
    max_follow_ups: Count = 20
    max_follow_up_depth: Count = 3
    max_subphases: Positive = 10
    attempt_timeout: Duration = 30 * 60


class Phase(Table):
    name: Name = "build"
    writes: bool = True
    instructions: Prose = ""


class Pipeline(Table):
    phases: Annotated[list[Phase], Field(min_length=1)]


class Definition(CheckoutSettings):
    title: Title = ""
    goal: Prose = ""
    rules: Prose = ""
    variables: dict[Text, Any] = {}
    base: Text = "HEAD"
    gate: ShellText = ""
    gate_timeout: Duration = 15 * 60
    setup: ShellText = ""
    setup_timeout: Duration = 15 * 60
    teardown: ShellText = ""
    teardown_timeout: Duration = 60
    keep_paths: Patterns = []
    progression: Annotated[Literal["auto", "single_step", "two_step"], AnyCase] = "auto"
    pull_request: bool = False
    tests_first: bool = False
    limits: MissionLimits = Field(default_factory=MissionLimits)
    approval: Approval = Field(default_factory=Approval)
    extraction: Weights = Field(default_factory=Weights)
    roles: dict[Name, RoleSettings] = {}
    pipelines: dict[Name, Pipeline] = {}
    cards: Annotated[list[CardSpec], Field(max_length=MAX_CARDS)] = []

    @model_validator(mode="after")
    def _can_be_carried_out(self) -> Self:
        if not (self.title or self.goal):
            raise ValueError("the mission has neither a title nor a goal. Give it both")
        self.check_cards(self.cards)
        return self

    @property
    def planner(self) -> str:
        return "planner" if "planner" in self.roles else "worker"

    @property
    def draws_routes(self) -> bool:
        """Whether any role takes its agent from the routes of a tier."""
        return any(role.tier for role in self.roles.values())

    def phases(self, card: CardSpec) -> list[Phase]:
        return self.pipelines[card.pipeline].phases if card.pipeline else [Phase()]

    def reviews(self, card: CardSpec) -> int:
        return int("auditor" in self.roles) if card.reviews is None else card.reviews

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
        for role in _roles_of(card):
            self._require_role(card, role, "roles")
        if card.reviews:
            self._require_role(card, "auditor", "reviews")

    def _require_role(self, card: CardSpec, role: str, key: str) -> None:
        if role not in self.roles:
            raise CardError(f"the card {card.key} needs the role {role}. Add [roles.{role}]", key)


def parse_definition(text: str, source: object) -> Definition:
    """Read and check a mission's TOML."""
    definition = toml_schema.validate_strictly(Definition, toml_schema.parse_toml(text, source), source)
    if not definition.cards and not (definition.goal and "worker" in definition.roles):
        message = "with no [[cards]], a mission needs a goal to plan for and [roles.worker]."
        raise ConfigError(message, "goal", source=source, place="")
    used = {role for card in definition.cards for role in _roles_of(card)}
    for name, role in definition.roles.items():
        # A misspelt auditor would otherwise let every card land unreviewed.
        if name not in (*_STANDARD_ROLES, *used):
            nearest = difflib.get_close_matches(name.lower(), _STANDARD_ROLES, n=1, cutoff=0)[0]
            message = f"no card uses the role {name!r}. Did you mean {nearest!r}?"
            raise ConfigError(message, "roles", source=source, place="")
        if not role.tier:
            role.require_metered(definition.limits.whole & definition.limits.each, source, "limits")
    return definition


def _roles_of(card: CardSpec) -> Iterator[str]:
    if not (card.script or card.is_external):
        yield from card.roles or ["worker"]
        yield from (lane.role for lane in card.lanes if lane.role)
