"""How each of a card's steps stands, for prompts, pages and the API."""

import textwrap
from dataclasses import dataclass
from enum import StrEnum

from control.models.progress import Progress
from runs.card.settings.card_steps import PlacedStep, leaves, walk
from runs.card.settings.spec import CardSpec
from runs.files.text import join_truncated


class StepState(StrEnum):
    WAITING = "waiting"
    WORKING = "working"
    DONE = "done"
    FAILED = "failed"
    DEFERRED = "deferred"  # it comes after the one that failed, and is left to the card's remainder
    BLOCKED = "blocked"
    CANCELLED = "cancelled"


@dataclass(frozen=True)
class OutlineRow:
    """A step or a group. Only a step has a commit or an attempt."""

    placed: PlacedStep
    state: StepState
    commit: str = ""  # the one that landed, or else the one that holds its work
    has_landed: bool = False
    attempt: int | None = None  # the id of its latest that has ended


def step_in_hand(spec: CardSpec, progress: Progress) -> PlacedStep | None:
    """The step that a worker is to do now. None once the work is on the card's whole change."""
    if progress.failed_step:
        return None
    return next(iter(leaves(spec.steps)[len(progress.finished_steps) :]), None)


def outline(spec: CardSpec, progress: Progress, in_hand: StepState = StepState.WORKING) -> list[OutlineRow]:
    """The whole tree, depth first. `in_hand` is the state to give the step in hand."""
    rows = _rows_of_leaves(spec, progress, in_hand)
    return [rows.get(placed.key) or _row_of_group(placed, rows) for placed in walk(spec.steps)]


def outline_words(spec: CardSpec, progress: Progress) -> str:
    """The whole tree as a list for a prompt."""
    return "\n".join(map(_line_of, outline(spec, progress)))


def part_words(spec: CardSpec, progress: Progress) -> str:
    """Such as "2 of its 5 steps (“parse”, “print”)"."""
    return f"{len(progress.finished_steps)} of its {len(leaves(spec.steps))} steps ({finished_keys(progress)})"


def finished_keys(progress: Progress) -> str:
    """The steps that are done, for a sentence."""
    return join_truncated([f"“{step.key}”" for step in progress.finished_steps], 20)


def _line_of(row: OutlineRow) -> str:
    step = row.placed.step
    paths = f" (in {', '.join(step.paths)})" if step.paths else ""
    words = f"[{row.state}] {step.key}{paths}: {step.brief}".removesuffix(": ")
    return textwrap.indent("- " + words.replace("\n", "\n  "), "  " * len(row.placed.groups))


def _rows_of_leaves(spec: CardSpec, progress: Progress, in_hand: StepState) -> dict[str, OutlineRow]:
    finished = {step.key: step for step in progress.finished_steps}
    failed = progress.failed_step
    current = step_in_hand(spec, progress)
    rows = []
    for placed in leaves(spec.steps):
        if step := finished.get(placed.key):
            commit = step.landed or step.commit or ""
            rows.append(OutlineRow(placed, StepState.DONE, commit, bool(step.landed), step.attempt))
        elif failed and failed.key == placed.key:
            rows.append(OutlineRow(placed, StepState.FAILED, failed.commit or "", attempt=failed.attempt))
        elif placed == current:
            rows.append(OutlineRow(placed, in_hand, attempt=progress.lanes[0].attempt if progress.lanes else None))
        else:
            rows.append(OutlineRow(placed, StepState.DEFERRED if failed else StepState.WAITING))
    return {row.placed.key: row for row in rows}


def _row_of_group(group: PlacedStep, rows: dict[str, OutlineRow]) -> OutlineRow:
    """A group stands as its first step that isn't done."""
    states = (rows[placed.key].state for placed in leaves(group.step.steps))
    return OutlineRow(group, next((state for state in states if state is not StepState.DONE), StepState.DONE))
