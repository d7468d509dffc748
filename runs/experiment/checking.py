"""`pawl check`: all that a run does before its first agent, with none of the run's files written."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from uuid import uuid4

from runs.attempt.evaluator import CommitToCheck, RejectedError
from runs.attempt.own_code import OwnImports
from runs.durations import format_duration
from runs.experiment.judging import baseline, canary
from runs.experiment.judging.samplers import open_samplers
from runs.experiment.records.formatting import LUCKY_SEED, amount_words, score_words
from runs.experiment.records.guidance import read_guidance
from runs.experiment.settings.objective import Objective
from runs.experiment.settings.preflight import RunContext
from runs.process.shell import Shell
from runs.scoring.noise import Noise
from runs.scoring.proof import FEWEST_PAIRS, smallest_provable
from runs.scoring.screening import smallest_held

Tell = Callable[[str], None]


def check_experiment(context: RunContext, must_stop: Callable[[], bool], logs: Path, say: Tell, warn: Tell) -> None:
    """Run the canary and score the starting code. Raises PawlError if a run would be refused."""
    warn = cache(warn)  # the canary and the baseline may meet the same trouble
    folder = context.folder
    config = context.config
    for warning in (*context.warnings, *read_guidance(folder)[1]):
        warn(warning)
    if missing := config.agent.missing_command():
        warn(f"agent.command: `{missing}` is not on the PATH.")
    say(f"{folder.relative}/config.toml is valid.")
    if notice := context.boundaries.notice:
        say(notice)
    shell = Shell(f"PAWL_RUN_{uuid4().hex}", must_stop)
    what = "baseline" if context.tip == context.state.base_commit else "best so far"
    try:
        report = canary.try_checks(context, shell, logs / "canary", say, warn)
        say(f"Scoring the {what} ({context.tip[:10]})...")
        noise, seconds = measure_start(context, shell, logs / "baseline", warn, report.imports)
    except RejectedError as error:
        if folder.is_native and config.objective.baseline:
            raise baseline.unscorable(context, what, error) from None
        warn(f"the {what} can't be scored, so the first valid score will be the best: {error.reason}")
        return
    finally:
        shell.end_lingering()
    better = "Lower" if config.objective.direction == "min" else "Higher"
    say(f"The {what} scores {score_words(noise)}. {better} is better.")
    for line in _outlook(config.objective, noise, seconds):
        say(line)


def measure_start(
    context: RunContext, shell: Shell, logs: Path, warn: Tell, imports: OwnImports | None = None
) -> tuple[Noise, float]:
    """Measure the code that a run would start from, and say how long a run of the scorer takes."""
    with open_samplers(context.folder, context.repository, context.config, shell, warn, imports) as samplers:
        found = samplers.calibrate(CommitToCheck(context.tip, logs)), samplers.seconds_a_run
        samplers.try_holdout(context.tip)
        samplers.others.try_once(context.tip, context.state.baseline_at, logs)
        return found


def _outlook(objective: Objective, noise: Noise, seconds: float) -> list[str]:
    """The noise, the smallest gain that can be proven, and what that costs."""
    if not objective.is_proven:
        return ['Noise: not measured. With accept = "better", one lucky run can pass for a gain.']
    rules = objective.rules(noise.score).at_pace(2 * seconds)

    def cost(runs: int) -> str:
        noun = "runs" if runs > 1 else "run"
        return f"{runs} {noun} ({format_duration(runs * seconds)})"

    if noise.is_exact:
        return [
            f"Noise: none in {len(noise.scores)} runs. {LUCKY_SEED}",
            f"Smallest provable gain: {amount_words(rules.min_gain, noise) if rules.min_gain else 'any'}.",
            f"Cost: {cost(1)} of the scorer for a loser, and at most {cost(4)} for a winner.",
        ]
    most = 2 * rules.max_samples
    return [
        f"Noise: {amount_words(noise.deviation, noise)} (the standard deviation of one run).",
        f"Smallest provable gain: about {amount_words(smallest_provable(noise, rules), noise)} alone, and "
        f"{amount_words(smallest_held(noise, rules), noise)} together with others. "
        "A steadier scorer, or a higher objective.measure_time and max_samples, lowers that.",
        f"Cost: up to {cost(most)} of the scorer for such a gain, {cost(min(2 * FEWEST_PAIRS, most))} for a clear one, "
        f"and about {cost(max(most // 3, 4))} for a change that does nothing.",
    ]
