"""Making sure that the score to beat was measured by today's scorer, on the branch as it is today."""

from pathlib import Path

from runs.attempt.evaluator import CommitToCheck, RejectedError
from runs.attempt.events import Step
from runs.errors import PawlError
from runs.experiment.judging.judge import Judge
from runs.experiment.records.formatting import score_words
from runs.experiment.records.writer import RunWriter
from runs.experiment.settings.preflight import RunContext
from runs.files import documents
from runs.scoring.noise import Noise


class BaselineFile(documents.Document):
    """What must last even if autorize, which drops the fields it doesn't know, rewrites the state."""

    scorer: str
    base_commit: str
    baseline_score: float | None = None


def establish(plan: RunContext, ledger: RunWriter, referee: Judge) -> None:
    state, objective, tip = ledger.state, plan.config.objective, plan.tip
    known = documents.load(plan.folder.yardstick, BaselineFile)
    if known and known.base_commit != state.base_commit:
        known = None
    rescored = known is not None and known.scorer != objective.fingerprint
    moved = state.best_commit not in (None, tip)
    unproven = not referee.recall(tip)
    stale = state.best_score is not None and (rescored or moved or unproven)
    if stale:
        what = f"The branch {plan.folder.branch} has moved" if moved else "The scorer's noise is not known"
        what = "The scorer or its direction has changed" if rescored else what
        ledger.note(f"{what}, so the best is measured again.")

    baseline = known.baseline_score if known and not rescored and state.best_score is not None else None
    at_base = tip == state.base_commit
    wants_best = stale or (state.best_score is None and objective.baseline)
    if objective.baseline and baseline is None and not (at_base and wants_best):
        noise = _measure(plan, ledger, referee, state.base_commit, plan.folder.baseline, vital=False)
        baseline = noise.score if noise else None
    if wants_best:
        logs = plan.folder.baseline if at_base else plan.folder.path / "best"
        noise = _measure(plan, ledger, referee, tip, logs, vital=plan.folder.is_native)
        state.best_score, state.best_commit = noise.score if noise else None, tip
        state.best_iter = None if noise is None else 0 if at_base else state.best_iter or 0
        baseline = state.best_score if at_base else baseline
        ledger.step(Step.SCORE)  # before the noise, which would vouch for the old score after a crash
        referee.remember(tip, noise)
    if state.best_score is not None:
        referee.bench.try_holdout(tip)
    state.baseline_score, state.direction = baseline, objective.direction
    # The state goes first: a crash between the two then repeats the measurement, and can't skip it.
    ledger.step(Step.CHECK_DEADLINE)
    yardstick = BaselineFile(scorer=objective.fingerprint, base_commit=state.base_commit, baseline_score=baseline)
    documents.save(plan.folder.yardstick, yardstick)


def _measure(
    plan: RunContext, ledger: RunWriter, referee: Judge, commit: str, logs: Path, *, vital: bool
) -> Noise | None:
    what = "baseline" if commit == ledger.state.base_commit else "best so far"
    ledger.step(Step.SCORE)
    try:
        noise = referee.bench.calibrate(CommitToCheck(commit, logs))
    except RejectedError as error:
        if vital:
            raise unscorable(plan, what, error) from None
        ledger.warn(f"The {what} can't be scored: {error.reason}")
        return None
    ledger.note(f"The {what} scores {score_words(noise)}.")
    return noise


def unscorable(plan: RunContext, what: str, rejection: RejectedError) -> PawlError:
    return PawlError(
        f"{plan.folder.config}: the {what} can't be scored: {rejection.reason}\n"
        f"The {rejection.by} runs in a clean checkout of committed files. Correct its command, commit what it needs, "
        "or have [setup] build it."
    )
