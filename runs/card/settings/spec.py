"""A card as people and planners write it."""

from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter
from itertools import combinations
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from runs.attempt.evaluator import Scorer
from runs.attempt.scripts import Script
from runs.card.settings.card_steps import CardStep, check_steps
from runs.card.settings.overlap import first_overlap
from runs.files.text import printable
from runs.project.settings import Name as Name
from runs.project.settings import Prose as Prose
from runs.scoring.parse import Parser, Unit
from runs.scoring.scale import Scale
from runs.scoring.scores import Direction
from runs.scoring.settings import ProofSettings
from runs.toml_schema import AnyCase, Count, Duration, Patterns, ShellText, Table

MAX_LANES = 4
_LONGEST_CYCLE_SHOWN = 12


class CardError(ValueError):
    """A card doesn't fit its mission. `key` is the card's key that is at fault, such as "needs"."""

    def __init__(self, message: str, key: str) -> None:
        super().__init__(message)
        self.key = key


Title = Annotated[str, Field(max_length=300), AfterValidator(lambda text: " ".join(printable(text).split()))]


class Lane(Table):
    id: Name
    brief: Prose = ""
    paths: Patterns = []
    writes: bool = True
    required: bool = True
    role: Name | None = None


class CardObjective(ProofSettings):
    """The score that a card must improve, or that picks the best of its tries."""

    command: Annotated[ShellText, Field(min_length=1)]
    direction: Annotated[Direction, AnyCase]
    parse: Parser = Field(default_factory=Parser)
    unit: Unit = ""
    timeout: Duration = 60

    def scorer(self) -> Scorer:
        """A new one, whose first score settles its unit."""
        return Scorer(Script(self.command, self.timeout), self.parse, scale=Scale(self.unit))


class CardSpec(Table):
    key: Name
    title: Title
    brief: Prose = ""
    acceptance: Prose = ""
    needs: list[Name] = []
    paths: Patterns = []
    reviews: Annotated[Count, Field(le=10)] | None = None
    tests_first: bool | None = None  # None leaves it to the mission
    pipeline: Name | None = None
    roles: list[Name] = []  # in place of the worker; the tries of a best_of take them in turn
    labels: list[Name] = []
    lanes: list[Lane] = []
    best_of: Annotated[Count, Field(ge=1, le=8)] = 1
    objective: CardObjective | None = None
    script: ShellText = ""
    executor: Annotated[Literal["local", "external"], AnyCase] = "local"
    steps: list[CardStep] = []

    @model_validator(mode="after")
    def _hangs_together(self) -> Self:
        ways = {"lanes": self.lanes, "best_of": self.best_of > 1, "script": self.script, "executor": self.is_external}
        ways["steps"] = self.steps
        if len(chosen := [way for way, given in ways.items() if given]) > 1:
            raise ValueError(f"the card {self.key} has both {chosen[0]} and {chosen[1]}. Keep one")
        if not self.title:
            raise ValueError(f"the card {self.key} has an empty title. Give it one")
        if self.pipeline and (self.script or self.is_external):
            raise ValueError(f"the card {self.key} has no agent to take through a pipeline. Remove pipeline")
        if self.pipeline and self.steps:
            raise ValueError(
                f"the card {self.key} has both steps and a pipeline, and each of them divides its work. "
                "Remove pipeline, and write its phases as steps"
            )
        check_steps(self.steps, self.key, self.paths)
        if len(self.lanes) > MAX_LANES or len({lane.id for lane in self.lanes}) < len(self.lanes):
            raise ValueError(f"the card {self.key} may have up to {MAX_LANES} lanes, each with an id of its own")
        if self.lanes and not any(lane.required for lane in self.lanes):
            raise ValueError(f"the card {self.key} has no required lane. Make one so")
        for one, other in combinations([lane for lane in self.lanes if lane.writes], 2):
            if both := first_overlap(one.paths or ["**"], other.paths or ["**"]):
                raise ValueError(
                    f"the lanes {one.id} and {other.id} of the card {self.key} overlap ({both[0]} and {both[1]}). "
                    "Give each its own paths, or set writes = false"
                )
        return self

    @property
    def is_external(self) -> bool:
        return self.executor == "external"

    @property
    def must_gain(self) -> bool:
        """Whether its work lands only with a proven gain. The objective of a contest only ranks the tries."""
        return self.objective is not None and self.best_of == 1

    def puts_tests_first(self, by_default: bool) -> bool:
        """Whether its tests must fail without its change. Its own word goes before the mission's."""
        return by_default if self.tests_first is None else self.tests_first


def check_graph(needs: dict[str, Sequence[str]]) -> None:
    """Raise CardError if a card needs one that is not there, or if the needs make a cycle."""
    for key, wanted in needs.items():
        if unknown := [need for need in wanted if need not in needs]:
            raise CardError(
                f"the card {key} needs {unknown[0]}, and no card has that key. Correct it, or add that card", "needs"
            )
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        keys = error.args[1]
        if len(keys) > _LONGEST_CYCLE_SHOWN:
            keys = [*keys[:5], f"({len(keys) - 7:,} more)", *keys[-2:]]
        cycle = " -> ".join(keys)
        raise CardError(f"the cards' needs make a cycle: {cycle}. Remove one of them", "needs") from None
