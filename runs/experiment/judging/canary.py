"""The canary, for an experiment."""

from collections.abc import Callable
from pathlib import Path

from runs.attempt.canary.report import CanaryReport, ChecksToTry
from runs.attempt.canary.trial import STARTING, run_canary
from runs.attempt.evaluator import Scorer
from runs.attempt.own_code import OwnImports
from runs.attempt.scripts import Script
from runs.errors import PawlError
from runs.experiment.settings.preflight import RunContext
from runs.process.shell import Shell


def try_checks(
    context: RunContext, shell: Shell, logs: Path, say: Callable[[str], None], warn: Callable[[str], None]
) -> CanaryReport:
    """Tell what the canary finds, and raise PawlError if it refuses. The baseline reports checks that fail."""
    config = context.config
    if not config.canary:
        return CanaryReport()
    say(STARTING)
    objective = config.objective
    checks = ChecksToTry(
        context.tip,
        config.workspace_config(context.folder, OwnImports()),
        config.gate.script,
        Scorer(Script(objective.command, objective.timeout), objective.parse),
        may_change=lambda path: context.boundaries.check([path]) is None,
        logs=logs,
    )
    report = run_canary(context.repository, shell, checks, warn)
    if report.refusal:
        raise PawlError(f"{context.folder.config}: {report.refusal}")
    for note in report.notes:
        say(note)
    for warning in report.warnings:
        warn(warning)
    return report
