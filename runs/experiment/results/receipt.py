"""The receipt: what an experiment gained, at what cost, and how to check it."""

import shlex
from collections import Counter
from collections.abc import Callable
from typing import TypeVar

from runs.agents.usage import Spend
from runs.attempt.canary.report import read_report
from runs.experiment.records.folder import Folder
from runs.experiment.records.formatting import LUCKY_SEED
from runs.experiment.records.picked import read_picked
from runs.experiment.records.state import ChecksRun, Record
from runs.experiment.results.credit import Credit, Fate, credit_beyond, find_credit
from runs.experiment.results.credit_text import why_no_change
from runs.experiment.results.headline import Headline, current_measurement, make_headline
from runs.experiment.results.kept import Kept, ProvenSet, list_kept, sets_of
from runs.experiment.results.measurement import require_state
from runs.experiment.results.measurement_file import Measurement
from runs.experiment.results.recorded_gain import recorded_gain
from runs.experiment.settings.config import load_config
from runs.experiment.settings.objective import Objective
from runs.files import journal
from runs.files.documents import Document, Moment
from runs.git.repository import Repository
from runs.scoring.scores import Direction

T = TypeVar("T")


class Receipt(Document):
    experiment: str
    branch: str
    base_commit: str  # the branch without Pawl's changes
    best_commit: str  # the branch
    direction: Direction
    accept: str  # like `gate` and `sandboxed`, only what is on record for every kept change
    baseline_score: float | None  # these two as the run recorded them, if it scored that very code
    best_score: float | None
    best_iter: int | None
    measurement: Measurement | None  # afresh, of these commits by this scorer
    kept: list[Kept]  # the changes that are credited
    scorer: str  # that the headline's figures are from. Empty if it is not on record
    scorer_hash: str
    scorer_changed: bool  # the config's is not the one that judged every kept change
    gate: str
    holdout_queries: int | None  # None if there were none
    sandboxed: bool
    iterations_completed: int  # attempts and combinations
    outcomes: dict[str, int]  # of the agents' attempts
    spent: Spend
    seconds: float  # that attempts took, with lanes side by side counted once
    started_at: Moment
    how_to_check: list[str]
    warnings: list[str] = []  # of an implausible gain, and the canary's about the checks
    unit: str = ""  # of the two recorded scores
    scored_by: str = ""  # how a score is had from the command, unless it is all that the command prints
    headline: Headline = Headline()
    verdict: str = ""
    notes: list[str] = []  # what the gain leaves out, and what it may still be owed to
    combinations: list[Kept] = []  # the proofs of the changes that were kept as sets
    combination_outcomes: dict[str, int] = {}
    not_credited: list[Kept] = []  # the changes that were kept, and that are gone or can't be separated
    picked_from: str = ""  # the experiment whose agents made the changes, if this one was picked

    @property
    def has_change(self) -> bool:
        return self.best_commit != self.base_commit

    @property
    def is_all_on_target(self) -> bool:
        return not self.headline.on_branch and any(each.fate is Fate.ON_TARGET for each in self.not_credited)

    @property
    def sets(self) -> list[ProvenSet]:
        return sets_of(self.kept, self.combinations)

    @property
    def combination_count(self) -> int:
        return sum(self.combination_outcomes.values())

    @property
    def attempt_count(self) -> int:
        return self.iterations_completed - self.combination_count

    @property
    def attempts_words(self) -> str:
        if self.picked_from:
            return f"{self.attempt_count}, picked from {self.picked_from}, whose receipt has the others and the cost"
        words = _counts_words(self.attempt_count, self.outcomes)
        if later := sum(change.kept_in is not None for change in (*self.kept, *self.not_credited)):
            words += f"; {later} of them kept later, in a combination or a retest"
        if self.combination_count:
            words += f". Combinations and retests, {_counts_words(self.combination_count, self.combination_outcomes)}"
        return words + (f' (accept = "{self.accept}")' if self.accept else "")

    @property
    def holdout_words(self) -> str:
        if self.holdout_queries is None:
            return ""
        checks = [kept.checks for kept in self.kept if kept.holdout and kept.checks]
        words = f"Queries: {self.holdout_queries}."
        if not all(each.sandboxed for each in checks):
            return f"{words} Not sandboxed, so the agent could read the held-out data."
        return f"{words} The sandbox was on." if self.sandboxed else words


def make_receipt(folder: Folder, repository: Repository | None = None, *, beyond: str = "") -> Receipt:
    """`repository` has the branch, if the folder's own doesn't. What the commit `beyond` has already is left out."""
    repository = repository or Repository(folder.root)
    objective = load_config(folder).objective
    state = require_state(folder)
    credit = find_credit(folder, state, repository)
    if beyond:
        credit = credit_beyond(folder, state, repository, credit, beyond)
    records = [record for record, _ in journal.read(folder.journal, Record)]
    claim = recorded_gain(folder, state, credit)
    measurement = current_measurement(folder, credit)
    headline = make_headline(state, credit, claim, measurement)
    recorded = make_headline(state, credit, claim, None)
    picked = read_picked(folder)
    changes, combinations = list_kept(credit, claim, records, picked)
    kept = [change for change in changes if change.fate.is_credited]
    hashes = {claim.scorer, *(change.checks.scorer_hash for change in kept if change.checks)}
    scorer = _scorer(objective, records, headline.scorer_hash)
    return Receipt(
        experiment=folder.name,
        branch=folder.branch,
        base_commit=credit.without,
        best_commit=credit.tip,
        direction=headline.direction or objective.direction,
        headline=headline,
        verdict=_verdict(credit, headline, measurement),
        baseline_score=recorded.baseline_score,
        best_score=recorded.best_score,
        best_iter=recorded.best_iter,
        unit=state.unit,
        measurement=measurement,
        kept=kept,
        combinations=combinations,
        not_credited=[change for change in changes if not change.fate.is_credited],
        scorer=scorer.scorer if scorer else "",
        scorer_hash=headline.scorer_hash,
        scored_by=scorer.scored_by if scorer else "",
        scorer_changed=bool(hashes - {None, objective.fingerprint}),
        accept=_common(kept, lambda checks: checks.accept) or "",
        gate=_common(kept, lambda checks: checks.gate) or "",
        sandboxed=bool(_common(kept, lambda checks: checks.sandboxed)),
        holdout_queries=state.holdout_queries or None,
        iterations_completed=len(records),
        outcomes=Counter(record.outcome.value for record in records if not record.includes),
        combination_outcomes=Counter(record.outcome.value for record in records if record.includes),
        spent=state.spent,
        seconds=_busy_seconds(records),
        started_at=state.started_at,
        warnings=[*filter(None, [headline.warning]), *read_report(folder.canary).warnings],
        notes=[*headline.notes, *([LUCKY_SEED] if _repeats(credit, measurement) else [])],
        picked_from=picked.source if picked and picked.is_all_of(folder) else "",
        how_to_check=_how_to_check(folder, credit, scorer),
    )


def _verdict(credit: Credit, headline: Headline, measurement: Measurement | None) -> str:
    if not credit.has_change:
        return why_no_change(credit)
    if measurement is None:
        return "Not yet measured afresh."
    if measurement.holds and headline.implausible:
        return "The gain holds, but it is implausible: look at the change."
    return measurement.verdict


def _scorer(objective: Objective, records: list[Record], fingerprint: str) -> ChecksRun | None:
    """The scorer that has this hash: today's, or one that a record names."""
    if fingerprint == objective.fingerprint:
        return ChecksRun(
            scorer=objective.command,
            scorer_hash=objective.fingerprint,
            direction=objective.direction,
            accept=objective.accept,
            scored_by=objective.parse.words,
        )
    recorded = (record.evidence.checks for record in records if record.evidence)
    return next((checks for checks in recorded if checks and checks.scorer_hash == fingerprint), None)


def _common(kept: list[Kept], read: Callable[[ChecksRun], T]) -> T | None:
    """What is on record for every kept change alike."""
    values = {read(change.checks) if change.checks else None for change in kept}
    return values.pop() if len(values) == 1 else None


def _repeats(credit: Credit, measurement: Measurement | None) -> bool:
    """Whether the credited changes gave the same score each time that they were run."""
    if measurement and measurement.gain:
        return measurement.repeats
    runs = [change.record.samples for change in credit.credited]
    return any(len(samples) > 1 and len(set(samples)) == 1 for samples in runs)


def _how_to_check(folder: Folder, credit: Credit, scorer: ChecksRun | None) -> list[str]:
    commits = (credit.without[:12], credit.tip[:12])
    lines = [] if credit.on_target else [f"pawl verify {folder.name}"]  # which measures all the changes
    lines.append(f"git diff {commits[0]} {commits[1]}")
    if scorer:
        run = f"PAWL_SEED=1 bash -c {shlex.quote(scorer.scorer)}"
        lines += [f"git switch --detach {commit} && {run}" for commit in commits]
    return lines


def _counts_words(total: int, outcomes: dict[str, int]) -> str:
    counts = ", ".join(f"{count} {outcome}" for outcome, count in outcomes.items())
    return f"{total}: {counts}" if counts else str(total)


def _busy_seconds(records: list[Record]) -> float:
    total = 0.0
    until = None
    for start, end in sorted((record.started_at, record.ended_at) for record in records):
        total += max((end - max(start, until or start)).total_seconds(), 0)
        until = max(end, until or end)
    return total
