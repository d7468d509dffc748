"""Commands that make, run and steer an experiment."""

import getpass
from typing import Annotated

import typer

from control import spool
from control.cli.arguments import Name, find, repository_root, warn
from runs.agents.programs import PROGRAMS
from runs.agents.settings import installed
from runs.attempt.evaluator import RejectedError
from runs.durations import format_duration
from runs.errors import InterruptError, PawlError
from runs.experiment import commands
from runs.experiment.judging import baseline
from runs.experiment.records.folder import Folder
from runs.experiment.records.formatting import amount_words, score_words
from runs.experiment.records.guidance import add_guidance, read_guidance
from runs.experiment.records.requests import StopListener
from runs.experiment.results.status import Status, read_status
from runs.experiment.running import loop
from runs.experiment.settings import scaffold
from runs.experiment.settings.objective import Objective
from runs.experiment.settings.preflight import Options, preflight
from runs.process import sandbox
from runs.scoring.noise import Noise
from runs.scoring.proof import FEWEST_PAIRS, smallest_provable

app = typer.Typer()


@app.command()
def init(name: Name) -> None:
    """Make .pawl/NAME/ with a config.toml and a program.md to edit."""
    folder = Folder(repository_root(), name)
    presets = [preset for preset, path in installed().items() if path]
    why_not = sandbox.unavailable_reason()
    scaffold.create(folder, *scaffold.starter(name, preset=next(iter(presets), None), sandbox=not why_not))
    spool.note(folder, "created")
    print(f"Made {folder.path}.")
    print(f"Agent programs installed: {', '.join(presets) or 'none of ' + ', '.join(PROGRAMS)}.")
    print(f"The sandbox is off: {why_not}." if why_not else "The sandbox is on.")
    print("Next:")
    print(f"  1. Name the scorer, the gate and the agent in {folder.relative}/config.toml")
    print(f"  2. Write the agent's instructions in {folder.relative}/program.md")
    print(f"  3. pawl check {name}\n  4. pawl run {name}")


@app.command()
def check(name: Name) -> None:
    """Validate the config and score the starting code. Runs no agent."""
    plan = preflight(find(name), Options(allow_dirty=True))
    for warning in (*plan.warnings, *read_guidance(plan.folder)[1]):
        warn(warning)
    if missing := plan.config.agent.missing_command():
        warn(f"agent.command: `{missing}` is not on the PATH.")
    print(f"{plan.folder.relative}/config.toml is valid.")
    if notice := plan.boundaries.notice:
        print(notice)
    what = "baseline" if plan.tip == plan.state.base_commit else "best so far"
    print(f"Scoring the {what} ({plan.tip[:10]})...", flush=True)
    listener = StopListener(None)
    try:
        noise, seconds = commands.measure_start(plan, listener, warn)
    except InterruptError:
        raise typer.Exit(128 + (listener.signal or 0)) from None
    except RejectedError as error:
        if plan.folder.is_native and plan.config.objective.baseline:
            raise baseline.unscorable(plan, what, error) from None
        warn(f"the {what} can't be scored, so the first valid score will be the best: {error.reason}")
        return
    better = "Lower" if plan.config.objective.direction == "min" else "Higher"
    print(f"The {what} scores {score_words(noise)}. {better} is better.")
    print(*_outlook(plan.config.objective, noise, seconds), sep="\n")


def _outlook(objective: Objective, noise: Noise, seconds: float) -> list[str]:
    """The noise, the smallest gain that can be proven, and what that costs."""
    if not objective.is_proven:
        return ['Noise: not measured. With accept = "better", one lucky run can pass for a gain.']
    rules = objective.rules(noise.score)

    def cost(runs: int) -> str:
        noun = "runs" if runs > 1 else "run"
        return f"{runs} {noun} ({format_duration(runs * seconds)})"

    if noise.is_exact:
        return [
            f"Noise: none in {len(noise.scores)} runs.",
            f"Smallest provable gain: {amount_words(rules.min_gain, noise) if rules.min_gain else 'any'}.",
            f"Cost: {cost(1)} of the scorer for a loser, and at most {cost(4)} for a winner.",
        ]
    most = 2 * rules.max_samples
    return [
        f"Noise: {amount_words(noise.deviation, noise)} (the standard deviation of one run).",
        f"Smallest provable gain: about {amount_words(smallest_provable(noise, rules), noise)}. "
        "A steadier scorer or a higher objective.max_samples lowers that.",
        f"Cost: up to {cost(most)} of the scorer for such a gain, {cost(min(2 * FEWEST_PAIRS, most))} for a clear one, "
        f"and about {cost(min(8, most))} for a change that does nothing.",
    ]


@app.command()
def run(
    name: Name,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="A new deadline and iteration budget; the best stays.")
    ] = False,
    allow_dirty: Annotated[bool, typer.Option("--allow-dirty", help="Start despite uncommitted changes.")] = False,
) -> None:
    """Run the loop in the foreground. After a crash it recovers first."""
    _run(find(name), Options(fresh, allow_dirty), "started")


@app.command()
def resume(name: Name) -> None:
    """Carry on after a pause, a stop or a crash."""
    folder = find(name)
    if commands.unpause(folder):
        spool.note(folder, "resumed")
        print(f"{name} had not paused yet, and carries on where it is running.")
    elif read_status(folder).status is Status.NEW:
        raise PawlError(f"{folder.state}: {name} has never run. Start it with `pawl run {name}`.")
    else:
        _run(folder, Options(allow_dirty=True), "resumed")


def _run(folder: Folder, options: Options, action: str) -> None:
    from control.cli import progress  # rich takes a while to import

    with commands.take_lock(folder), progress.display(folder) as listener:
        stop = loop.run(folder, options, listener, lambda: spool.note(folder, action, "fresh" if options.fresh else ""))
    progress.farewell(folder, stop)
    raise typer.Exit(stop.exit_code)


@app.command()
def tell(name: Name, text: Annotated[list[str], typer.Argument(metavar="TEXT...")]) -> None:
    """Add guidance to every prompt from the next one on."""
    folder = find(name)
    spool.note(folder, "guided", add_guidance(folder, " ".join(text), getpass.getuser()).text)
    print("Added. The agent sees it from its next prompt on.")


@app.command()
def pause(name: Name) -> None:
    """Finish the iteration in hand, then wait for `pawl resume`."""
    commands.pause(folder := find(name))
    spool.note(folder, "paused")
    print(f"{name} pauses after the iteration in hand. `pawl resume {name}` carries on.")


@app.command()
def stop(
    name: Name, now: Annotated[bool, typer.Option("--now", help="End the agent at once; its diff is saved.")] = False
) -> None:
    """Finish the iteration in hand, then stop."""
    folder = find(name)
    commands.stop(folder, now=now)
    spool.note(folder, "stopped")
    waits = not now and read_status(folder).status is Status.RUNNING
    print(f"{name} stops after the iteration in hand. --now doesn't wait." if waits else f"{name} stops now.")


@app.command()
def clean(
    name: Name,
    remove_worktrees: Annotated[bool, typer.Option("--remove-worktrees", help="Delete iter-NNNN/wt/ too.")] = False,
) -> None:
    """Delete the repository's idle checkouts. The branch and the records stay."""
    checkouts, copies = commands.clean(folder := find(name), remove_worktrees=remove_worktrees, warn=warn)
    spool.note(folder, "cleaned")
    print(f"Checkouts freed: {checkouts}." + (f" Kept copies deleted: {copies}." if remove_worktrees else ""))
