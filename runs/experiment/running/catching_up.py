"""Bringing a run up to its branch, which an update or a person may have moved."""

from runs.experiment.judging import baseline
from runs.experiment.judging.judge import Judge
from runs.experiment.records.writer import RunWriter
from runs.experiment.results.credit import find_credit
from runs.experiment.running.merging import do_updates
from runs.experiment.settings.preflight import RunContext, at_tip


def catch_up(context: RunContext, writer: RunWriter, judge: Judge, *, only_if_moved: bool) -> RunContext:
    """Do the updates that wait, and measure the baseline and the best where their scores no longer hold.

    Returns the context for the branch as it is then.
    """
    state = writer.state
    passed = do_updates(context, writer, judge.samplers)
    current = at_tip(context)
    if current.tip == context.tip and only_if_moved:
        return context
    if current.tip != context.tip and state.best_score is not None:
        state.best_commit = state.best_commit or context.tip  # autorize records none
    _move_baseline(current)
    baseline.establish(current, writer, judge, has_passed=current.tip == passed)
    return current


def _move_baseline(context: RunContext) -> None:
    """Make the baseline the branch without Pawl's changes, so that others' work is neither credited nor blamed."""
    state = context.state
    is_pruned = state.baseline_commit and not context.repository.resolve(state.baseline_commit)
    has_moved = (state.best_commit or (context.tip if state.best_iter else state.base_commit)) != context.tip
    if not (has_moved or is_pruned):
        return
    credit = find_credit(context.folder, state)
    commit = credit.without if credit.has_others_work else ""
    if commit != state.baseline_commit:
        state.first_baseline_score = state.score_of_base
        state.baseline_commit = commit
        state.baseline_score = None if commit else state.first_baseline_score
