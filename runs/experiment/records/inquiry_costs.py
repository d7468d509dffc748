"""inquiries.jsonl: what the questions to an experiment's agents have cost. It holds none of their words.

A worker appends to it at any time. Only the runner writes the state, so whoever reads that adds the lines it lacks.
"""

from pathlib import Path

from runs.agents.usage import Spend
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import State
from runs.files import journal

NAME = "inquiries.jsonl"


class InquiryCost(Spend):
    key: str


def record(folder: Folder, key: str, spend: Spend) -> None:
    """Add an inquiry's cost, unless it is there already."""
    if key not in (cost.key for cost in _costs(folder)):
        journal.append(_path(folder), InquiryCost(key=key, **dict(spend)))


def add_to(state: State, folder: Folder) -> None:
    """Count in the state's spending the costs that it hasn't counted yet."""
    for cost in _costs(folder)[state.inquiries_counted :]:
        state.spent = state.spent.plus(cost)
        state.inquiries_counted += 1


def _costs(folder: Folder) -> list[InquiryCost]:
    return [cost for cost, _ in journal.read(_path(folder), InquiryCost)]


def _path(folder: Folder) -> Path:
    return folder.path / NAME
