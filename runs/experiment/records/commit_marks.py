"""How a kept commit says which attempt made it, and what that scored."""

import re
from typing import NamedTuple

from runs.experiment.records.folder import Folder
from runs.experiment.records.picked import is_same_or_picked
from runs.git.history import Commit
from runs.scoring.scores import exact

MENDS_TRAILER = "Pawl-Mends"  # on the commit of a card that lands on an experiment's branch, which it names
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:e[-+]?[0-9]+)?"


class CommitMark(NamedTuple):
    iter: int
    score: float | None


def trailers(folder: Folder, number: int, score: float | None) -> dict[str, object]:
    scored = {} if score is None else {"Pawl-Score": exact(score)}
    return {"Pawl-Experiment": folder.name, "Pawl-Attempt": number, **scored}


def mark_of(folder: Folder, commit: Commit) -> CommitMark | None:
    """Read from its trailers, or else from the subject that autorize and earlier releases give."""
    lines = (line.partition(": ") for line in commit.trailers.splitlines())
    given = {key: value for key, _, value in lines}
    text = commit.subject
    if "Pawl-Experiment" in given:
        if not is_same_or_picked(folder.name, given["Pawl-Experiment"]):
            return None
        text = f"{folder.flavor} iter {given.get('Pawl-Attempt')}: score {given.get('Pawl-Score')}"
    found = re.match(rf"{folder.flavor} iter ([0-9]{{1,18}})\b(?:: score ({_NUMBER}))?", text)
    return CommitMark(int(found[1]), float(found[2]) if found[2] else None) if found else None


def subject(folder: Folder, number: int, score: float) -> str:
    """The subject by which autorize recovers a commit, and which its folders therefore keep."""
    return f"{folder.flavor} iter {number}: score {exact(score)}"


def score_in_subject(folder: Folder, number: int, text: str) -> float | None:
    mark = mark_of(folder, Commit("", "", "", text))
    return mark.score if mark and mark.iter == number else None
