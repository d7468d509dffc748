"""The keys of the project file, which are those of a mission apart from its title, its goal and its cards."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from runs.agents.budget import Budget
from runs.agents.extraction import Weights
from runs.agents.settings import AgentSettings
from runs.attempt.deadline import Deadline
from runs.attempt.guards import Guards
from runs.attempt.settings import CheckoutSettings
from runs.files.text import printable
from runs.project.approval import Approval
from runs.project.screening import ScreeningBars
from runs.project.tier_order import TierOrder
from runs.toml_schema import AnyCase, Count, Duration, Patterns, ShellText, Table, Text


def _name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,79}", text):
        raise ValueError(f"{text!r} can't be a name. Use up to 80 of A-Z a-z 0-9 _ . -")
    return text


def _require_one_tier(tier: object) -> object:
    if isinstance(tier, list):
        raise ValueError('names one tier. For several, write tiers = ["cheap", "strong"]')
    return tier


def _require_list_of_tiers(tiers: object) -> object:
    if not isinstance(tiers, list):
        raise ValueError('should be a list, cheapest first, as in ["cheap", "strong"]')
    return tiers


Name = Annotated[str, AfterValidator(_name)]
Prose = Annotated[str, Field(max_length=100_000), AfterValidator(lambda text: printable(text).strip())]
Positive = Annotated[Count, Field(ge=1)]


class RoleSettings(AgentSettings):
    """An agent of its own, or the tiers whose routes it draws."""

    tier: Annotated[Name | None, BeforeValidator(_require_one_tier)] = None
    tiers: Annotated[list[Name], BeforeValidator(_require_list_of_tiers)] = []

    @model_validator(mode="after")
    def _is_one_agent(self) -> Self:
        if self.tier and self.tiers:
            raise ValueError("both tier and tiers are given. Keep one")
        if twice := [tier for tier in self.tiers if self.tiers.count(tier) > 1]:
            raise ValueError(f"tiers names {twice[0]} twice. Name each tier once, cheapest first")
        if "tiers" in self.model_fields_set and not (self.ladder or self.command or self.preset):
            raise ValueError('tiers is empty. Name at least one, cheapest first, as in ["cheap", "strong"]')
        if not self.ladder:
            self.require_one_program()
        elif self.command or self.preset or self.model or self.format:
            raise ValueError("a tier's routes name the program and the model. Remove those keys, or tier")
        elif self.args:
            raise ValueError("a tier's routes may run different programs. Give args to each route, or remove tier")
        return self

    @property
    def ladder(self) -> list[str]:
        """Its tiers, cheapest first. Empty if it has an agent of its own."""
        return [self.tier] if self.tier else self.tiers

    @property
    def label(self) -> str:
        return f"a route of the tier {', then '.join(self.ladder)}" if self.ladder else super().label

    def keys_over_a_route(self) -> dict[str, Any]:
        """What this role changes in the agent of a route that it draws.

        A role can add to a route, and takes nothing away: `sandbox = false` leaves the route's sandbox on. That goes
        by the values and not by the defaults, which may have changed since the role was stored.
        """
        keys = self.model_dump(mode="json", exclude={"tier", "tiers"})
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
    deadline: Deadline | None = None


class Phase(Table):
    name: Name = "build"
    writes: bool = True
    instructions: Prose = ""


class Pipeline(Table):
    phases: Annotated[list[Phase], Field(min_length=1)]


class ProjectSettings(CheckoutSettings):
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
    guards: Guards = []
    limits: MissionLimits = Field(default_factory=MissionLimits)
    approval: Approval = Field(default_factory=Approval)
    extraction: Weights = Field(default_factory=Weights)
    roles: dict[Name, RoleSettings] = {}
    pipelines: dict[Name, Pipeline] = {}
    screening: ScreeningBars = Field(default_factory=ScreeningBars)

    @model_validator(mode="after")
    def _orders_its_tiers_one_way(self) -> Self:
        if contradiction := self.tier_order.contradiction:
            raise ValueError(f"the roles disagree on their tiers' order: {contradiction}. List them cheapest first")
        return self

    @property
    def tier_order(self) -> TierOrder:
        return TierOrder({name: role.ladder for name, role in self.roles.items()})

    def tiers_open_to(self, name: str) -> list[str]:
        """Every tier that the role may draw: its own and, for the auditor, those that it follows the work to."""
        ladder = self.roles[name].ladder
        stronger = self.tier_order.above(ladder[0]) if ladder and name == "auditor" else []
        return list(dict.fromkeys([*ladder, *stronger]))
