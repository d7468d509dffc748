"""Moving the branch to a winner, whether that is one change or a combination."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from runs.errors import PawlError
from runs.experiment.judging.judge import Judge
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records import markers
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import Outcome
from runs.experiment.records.stops import Reason, Stop
from runs.experiment.settings.preflight import RunContext
from runs.scoring.scores import exact


def subject(folder: Folder, number: int, score: float) -> str:
    """The subject of a kept commit. Recovery reads the score back from it."""
    return f"{folder.flavor} iter {number}: score {exact(score)}"


def score_in_subject(folder: Folder, number: int, text: str) -> float | None:
    found = re.fullmatch(rf"{folder.flavor} iter {number}: score (-?[0-9.]+(?:e[-+]?[0-9]+)?)", text)
    return float(found[1]) if found else None


def keep(
    context: RunContext, judge: Judge, verdict: Verdict, logs: Path, *, judged: str, tip: str, commits: Sequence[str]
) -> Verdict:
    """Move the branch from `tip` to the last of `commits`, which has the files of the commit that was `judged`."""
    assert verdict.score is not None
    landing = markers.LandingFile(
        commits=list(commits), score=verdict.score, samples=verdict.samples, evidence=verdict.evidence
    )
    is_combination = markers.find(logs, markers.CombinationFile) is not None
    markers.leave(logs, landing, durable=is_combination)  # one change can be recovered from its subject too
    try:
        context.repository.move(context.folder.branch, commits[-1], expected=tip)
    except PawlError as error:
        notes = f"{verdict.notes}, but couldn't land: {error} The change is in {logs / 'changes.diff'}."
        return replace(verdict, outcome=Outcome.KILLED, notes=notes, stop=Stop(Reason.ERROR, notes))
    judge.remember(commits[-1], verdict.noise)
    judge.samplers.landed(judged, commits[-1])
    return replace(verdict, commit=commits[-1], commits=list(commits))
