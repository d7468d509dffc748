"""Making sure that the score to beat was measured by today's scorer, on the branch as it is today."""

from contextlib import suppress

from runs.attempt.evaluator import CommitToCheck, RejectedError
from runs.attempt.events import Step
from runs.errors import PawlError
from runs.experiment.judging.judge import Judge
from runs.experiment.records.formatting import score_words
from runs.experiment.records.state import State
from runs.experiment.records.writer import RunWriter
from runs.experiment.settings.preflight import RunContext
from runs.files import documents
from runs.scoring.noise import Noise


class BaselineFile(documents.Document):
    """yardstick.json: what must last even if autorize, which drops the fields it doesn't know, rewrites the state."""

    scorer: str
    base_commit: str
    baseline_score: float | None = None
    baseline_commit: str = ""  # that the score is of, if it is not of the base


def establish(context: RunContext, writer: RunWriter, judge: Judge, *, has_passed: bool = False) -> None:
    """Measure the baseline and the best, unless the recorded scores still hold. `has_passed`: the tip, its gate."""
    state = writer.state
    objective = context.config.objective
    known = documents.load(context.folder.baseline_file, BaselineFile)
    if known and known.base_commit != state.base_commit:
        known = None
    has_new_scorer = known is not None and known.scorer != objective.fingerprint
    knows_noise = judge.recall(context.tip)

    if state.best_score is None:
        baseline = None
        wants_best = objective.baseline
        judge.samplers.scale.first = None  # no score rests on it
    else:
        is_known = known and not has_new_scorer and known.baseline_commit == state.baseline_commit
        baseline = known.baseline_score if known and is_known else None
        why = _why_stale(context, state, has_new_scorer=has_new_scorer, knows_noise=knows_noise)
        if not why and not _knows_unit(context, judge):
            why = "The scorer's unit is not known"
        wants_best = why is not None
        if why:
            writer.note(f"{why}, so the best is measured again.")

    best_is_baseline = wants_best and context.tip == state.baseline_at
    if objective.baseline and baseline is None and not best_is_baseline:
        noise = _measure(context, writer, judge, CommitToCheck(state.baseline_at, context.folder.baseline), vital=False)
        baseline = noise.score if noise else None
    if wants_best:
        _measure_best(context, writer, judge, has_passed=has_passed)
    if state.best_score is not None:
        judge.samplers.try_holdout(context.tip)
        judge.samplers.others.try_once(context.tip, state.baseline_at, context.folder.baseline)
    state.baseline_score = state.best_score if best_is_baseline else baseline
    if has_new_scorer:  # so that no old score is compared with
        state.first_baseline_score = state.baseline_score
    state.direction = objective.direction
    judge.remember_unit()
    # The state goes first: a crash between the two then repeats the measurement, and can't skip it.
    writer.step(Step.CHECK_DEADLINE)
    file = BaselineFile(
        scorer=objective.fingerprint,
        base_commit=state.base_commit,
        baseline_score=state.baseline_score,
        baseline_commit=state.baseline_commit,
    )
    documents.save(context.folder.baseline_file, file)


def _why_stale(context: RunContext, state: State, *, has_new_scorer: bool, knows_noise: bool) -> str | None:
    """Why the recorded best score can't be compared with, if it can't."""
    if has_new_scorer:
        return "The scorer or its direction has changed"
    if state.best_commit not in (None, context.tip):
        return f"The branch {context.folder.branch} has moved"
    return None if knows_noise else "The scorer's noise is not known"


def _knows_unit(context: RunContext, judge: Judge) -> bool:
    """Earlier releases and autorize stored no unit. One run on the best shows which its score is in."""
    samplers = judge.samplers
    if samplers.scale.first is None:
        with suppress(RejectedError), samplers.batch():
            samplers.sampler(CommitToCheck(context.tip, context.folder.path / "best", has_passed=True))()
    return samplers.scale.first is not None


def _measure_best(context: RunContext, writer: RunWriter, judge: Judge, *, has_passed: bool) -> None:
    state = writer.state
    at_base = context.tip == state.base_commit
    logs = context.folder.baseline if at_base else context.folder.path / "best"
    noise = _measure(
        context, writer, judge, CommitToCheck(context.tip, logs, has_passed), vital=context.folder.is_native
    )
    judge.remember_unit()
    state.best_commit = context.tip
    if noise is None:
        state.best_score = state.best_iter = None
    else:
        state.best_score = noise.score
        state.best_iter = 0 if at_base else state.best_iter or 0
    writer.step(Step.SCORE)  # before the noise, which would vouch for the old score after a crash
    judge.remember(context.tip, noise)


def _measure(
    context: RunContext, writer: RunWriter, judge: Judge, entry: CommitToCheck, *, vital: bool
) -> Noise | None:
    what = "baseline" if entry.commit == writer.state.baseline_at else "best so far"
    writer.step(Step.SCORE)
    try:
        noise = judge.samplers.calibrate(entry)
    except RejectedError as error:
        if vital:
            raise unscorable(context, what, error) from None
        writer.warn(f"The {what} can't be scored: {error.reason}")
        return None
    writer.note(f"The {what} scores {score_words(noise)}.")
    return noise


def unscorable(context: RunContext, what: str, rejection: RejectedError) -> PawlError:
    return PawlError(
        f"{context.folder.config}: the {what} can't be scored: {rejection.reason}\n"
        f"The {rejection.by} runs in a clean checkout of committed files. Correct its command, commit what it needs, "
        "or have [setup] build it."
    )
