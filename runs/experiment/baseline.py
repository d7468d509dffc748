"""Making sure that the score to beat was measured by today's scorer, on the branch as it is today."""

from collections.abc import Callable
from pathlib import Path

from runs.errors import PawlError
from runs.experiment.ledger import Ledger
from runs.experiment.preflight import Plan
from runs.experiment.state import Step
from runs.files import documents
from runs.git.slots import Slot
from runs.process.shell import Shell
from runs.scoring.acceptance import format_score
from runs.scoring.judge import Judge, Rejection
from runs.workspace import Script, Workspace


class Yardstick(documents.Document):
    """What must last even if autorize, which drops the fields it doesn't know, rewrites the state."""

    scorer: str
    base_commit: str
    baseline_score: float | None = None


def make_judge(plan: Plan, slot: Slot, shell: Shell, warn: Callable[[str], None]) -> Judge:
    objective = plan.config.objective
    workspace = Workspace(plan.repository, slot, shell, plan.config.recipe(plan.folder), warn)
    return Judge(workspace, plan.config.gate.script, Script(objective.command, objective.timeout), objective.parse)


def establish(plan: Plan, ledger: Ledger, judge: Judge, tip: str) -> None:
    state, objective = ledger.state, plan.config.objective
    known = documents.load(plan.folder.yardstick, Yardstick)
    if known and known.base_commit != state.base_commit:
        known = None
    rescored = known is not None and known.scorer != objective.fingerprint
    moved = state.best_commit not in (None, tip)
    stale = state.best_score is not None and (rescored or moved)
    if stale:
        what = "The scorer or its direction has changed" if rescored else f"The branch {plan.folder.branch} has moved"
        ledger.note(f"{what}, so the best is measured again.")

    baseline = known.baseline_score if known and not rescored and state.best_score is not None else None
    at_base = tip == state.base_commit
    wants_best = stale or (state.best_score is None and objective.baseline)
    if objective.baseline and baseline is None and not (at_base and wants_best):
        baseline = _measure(plan, ledger, judge, state.base_commit, plan.folder.baseline, vital=False)
    if wants_best:
        logs = plan.folder.baseline if at_base else plan.folder.path / "best"
        score = _measure(plan, ledger, judge, tip, logs, vital=plan.folder.is_native)
        state.best_score, state.best_commit = score, tip
        state.best_iter = None if score is None else 0 if at_base else state.best_iter or 0
        baseline = score if at_base else baseline
    state.baseline_score = baseline
    # The state goes first: a crash between the two then repeats the measurement, and can't skip it.
    ledger.step(Step.CHECK_DEADLINE)
    yardstick = Yardstick(scorer=objective.fingerprint, base_commit=state.base_commit, baseline_score=baseline)
    documents.save(plan.folder.yardstick, yardstick)


def _measure(plan: Plan, ledger: Ledger, judge: Judge, commit: str, logs: Path, *, vital: bool) -> float | None:
    what = "baseline" if commit == ledger.state.base_commit else "best so far"
    ledger.step(Step.SCORE)
    logs.mkdir(exist_ok=True)
    verdict = judge.measure(commit, logs)
    if not isinstance(verdict, Rejection):
        ledger.note(f"The {what} scores {format_score(verdict)}.")
        return verdict
    if vital:
        raise unscorable(plan, what, verdict)
    ledger.warn(f"The {what} can't be scored: {verdict.reason}")
    return None


def unscorable(plan: Plan, what: str, rejection: Rejection) -> PawlError:
    return PawlError(
        f"{plan.folder.config}: the {what} can't be scored: {rejection.reason}\n"
        f"The {rejection.by} runs in a clean checkout of committed files. Correct its command, commit what it needs, "
        "or have [setup] build it."
    )
