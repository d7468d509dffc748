"""A card's tree of steps, as people and planners write it.

A step with steps of its own is a group: no agent works on it, and its brief and paths frame the steps inside it.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from runs.card.settings.overlap import first_overlap
from runs.project.settings import Name, Prose
from runs.toml_schema import Patterns, Table

MAX_STEPS = 100  # on one card, with the groups
MAX_STEP_DEPTH = 6


class CardStep(Table):
    advice_by_slip = dict.fromkeys(
        ("title", "description", "task", "prompt", "acceptance"), "Write what a step is to do in its 'brief'."
    )

    key: Name
    brief: Prose = ""
    paths: Patterns = []
    steps: list["CardStep"] = []


@dataclass(frozen=True)
class PlacedStep:
    """A step, with the groups around it, outermost first."""

    step: CardStep
    groups: tuple[CardStep, ...] = ()

    @property
    def key(self) -> str:
        return self.step.key

    @property
    def bounds(self) -> list[list[str]]:
        """The paths of its groups, and its own. It may change a file that each of these lists matches."""
        return [each.paths for each in (*self.groups, self.step) if each.paths]


def walk(steps: Sequence[CardStep], groups: tuple[CardStep, ...] = ()) -> Iterator[PlacedStep]:
    """Every step and group, depth first."""
    for step in steps:
        yield PlacedStep(step, groups)
        yield from walk(step.steps, (*groups, step))


def leaves(steps: Sequence[CardStep]) -> list[PlacedStep]:
    """The steps that an agent works on, in order."""
    return [placed for placed in walk(steps) if not placed.step.steps]


def without(steps: Sequence[CardStep], keys: Collection[str]) -> list[CardStep]:
    """The tree without these steps, and without the groups that this leaves empty."""
    kept = []
    for step in steps:
        inner = without(step.steps, keys)
        if inner or not (step.steps or step.key in keys):
            kept.append(step.model_copy(update={"steps": inner}))
    return kept


def check_steps(steps: Sequence[CardStep], card: str, paths: list[str]) -> None:
    """Raise ValueError if the tree can't be worked. `card` and `paths` are the key and the paths of its card."""
    every = list(walk(steps))
    if len(every) > MAX_STEPS:
        raise ValueError(f"the card {card} has {len(every):,} steps, and may have up to {MAX_STEPS}. Split the card")
    if twice := [key for key, times in Counter(placed.key for placed in every).items() if times > 1]:
        raise ValueError(f"two steps of the card {card} have the key “{twice[0]}”. Rename one")
    for placed in every:
        name = f"the step “{placed.key}” of the card {card}"
        if len(placed.groups) >= MAX_STEP_DEPTH:
            raise ValueError(f"{name} is nested too deeply. Use up to {MAX_STEP_DEPTH} levels")
        around = {"the card": paths, **{f"the step “{group.key}”": group.paths for group in placed.groups}}
        for owner, allowed in around.items():
            if allowed and placed.step.paths and not first_overlap(allowed, placed.step.paths):
                raise ValueError(
                    f"{name} could change nothing, since its paths are all outside those of {owner}. "
                    "Write them from the repository's root, or widen the outer ones"
                )
