"""The receipt: what an experiment gained, at what cost, and how to check it."""

import shlex
from collections import Counter

from runs.agents.usage import Spend
from runs.attempt.canary.report import read_report
from runs.experiment.judging.baseline import BaselineFile
from runs.experiment.records.folder import Folder
from runs.experiment.records.formatting import gain_words, interval_words
from runs.experiment.records.state import Outcome, Record
from runs.experiment.results.measurement import Measurement, commits_to_compare, require_state
from runs.experiment.settings.config import load_config
from runs.files import documents, journal
from runs.files.documents import Document, Moment
from runs.scoring.estimates import Interval
from runs.scoring.scores import Direction, gain


class Kept(Document):
    iter: int
    commit: str | None
    score: float | None
    gain: Interval | None  # over the commit before it, from the runs that chose it
    share: float | None
    samples: int
    holdout: str | None
    summary: str
    unit: str = ""

    @property
    def gain_words(self) -> str:
        parts = [
            f"a gain of {interval_words(self.gain, self.unit)}" if self.gain else "",
            gain_words(self.share) if self.share else "",
            "passed the holdout" if self.holdout else "",
        ]
        return ", ".join(filter(None, parts))


class Receipt(Document):
    experiment: str
    branch: str
    base_commit: str
    best_commit: str
    direction: Direction
    accept: str
    baseline_score: float | None  # these two as the run recorded them
    best_score: float | None
    best_iter: int | None
    measurement: Measurement | None  # afresh, of these commits by this scorer
    kept: list[Kept]
    scorer: str
    scorer_hash: str
    scorer_changed: bool  # since the run
    gate: str
    holdout_queries: int | None  # None without a holdout
    sandboxed: bool
    iterations_completed: int
    outcomes: dict[str, int]
    spent: Spend
    seconds: float  # that attempts took, with lanes side by side counted once
    started_at: Moment
    how_to_check: list[str]
    warnings: list[str] = []  # of the canary, about the checks
    unit: str = ""  # of the two recorded scores
    scored_by: str = ""  # how a score is had from the command, unless it is all that the command prints

    @property
    def has_change(self) -> bool:
        return self.best_commit != self.base_commit

    @property
    def attempts_words(self) -> str:
        counts = ", ".join(f"{count} {outcome}" for outcome, count in self.outcomes.items())
        return f'{self.iterations_completed}{counts and ": "}{counts} (accept = "{self.accept}")'

    @property
    def holdout_words(self) -> str:
        if self.holdout_queries is None:
            return ""
        hidden = "The sandbox is on." if self.sandboxed else "Not sandboxed, so the agent could read the held-out data."
        return f"Queries: {self.holdout_queries}. {hidden}"


def make_receipt(folder: Folder) -> Receipt:
    config = load_config(folder)
    state = require_state(folder)
    objective = config.objective
    records = [record for record, _ in journal.read(folder.journal, Record)]
    base, best = commits_to_compare(folder, state)
    found = documents.load(folder.measurement, Measurement)
    is_current = found and (found.base_commit, found.best_commit, found.scorer) == (base, best, objective.fingerprint)
    baseline_file = documents.load(folder.baseline_file, BaselineFile)
    scorer = f"bash -c {shlex.quote(objective.command)}"
    return Receipt(
        experiment=folder.name,
        branch=folder.branch,
        base_commit=base,
        best_commit=best,
        direction=objective.direction,
        accept=objective.accept,
        baseline_score=state.baseline_score,
        best_score=state.best_score,
        best_iter=state.best_iter,
        unit=state.unit,
        scored_by=objective.parse.words,
        measurement=found if is_current else None,
        kept=_kept(records, state.baseline_score, objective.direction),
        scorer=objective.command,
        scorer_hash=objective.fingerprint,
        scorer_changed=baseline_file is not None and baseline_file.scorer != objective.fingerprint,
        gate=config.gate.command,
        holdout_queries=state.holdout_queries if config.holdout.command else None,
        sandboxed=config.agent.sandbox,
        iterations_completed=len(records),
        outcomes=Counter(record.outcome.value for record in records),
        spent=state.spent,
        seconds=_busy_seconds(records),
        started_at=state.started_at,
        warnings=read_report(folder.canary).warnings,
        how_to_check=[
            f"pawl verify {folder.name}",
            f"git diff {base[:12]} {best[:12]}",
            *(f"git switch --detach {commit[:12]} && {scorer}" for commit in (base, best)),
        ],
    )


def _kept(records: list[Record], before: float | None, direction: Direction) -> list[Kept]:
    kept = []
    for record in records:
        if record.outcome is Outcome.MERGED:
            evidence = record.evidence
            found = evidence.gain if evidence else None
            share = gain(before, record.score, direction)
            if found and record.score is not None:
                share = gain(record.score + found.value * (1 if direction == "min" else -1), record.score, direction)
            kept.append(
                Kept(
                    iter=record.iter,
                    commit=record.commit,
                    score=record.score,
                    gain=found,
                    share=share,
                    samples=len(record.samples) or 1,
                    holdout=evidence.holdout if evidence else None,
                    summary=record.summary,
                    unit=record.unit,
                )
            )
            before = record.score
    return kept


def _busy_seconds(records: list[Record]) -> float:
    total = 0.0
    until = None
    for start, end in sorted((record.started_at, record.ended_at) for record in records):
        total += max((end - max(start, until or start)).total_seconds(), 0)
        until = max(end, until or end)
    return total
