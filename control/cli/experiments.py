"""Commands that make, run and steer an experiment."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Annotated

import typer

from control import spool
from control.cli import starting
from control.cli.arguments import Name, find, repository_root, warn
from control.cli.delivery import deliver_if_asked_for
from control.fleet.pacer_keeper import PacerKeeper
from runs.attempt.pacing.wire import wanting_a_pacer
from runs.errors import InterruptError, PawlError
from runs.experiment import commands
from runs.experiment.checking import check_experiment
from runs.experiment.records import errands
from runs.experiment.records.errands import ErrandKind
from runs.experiment.records.folder import Folder
from runs.experiment.records.guidance import add_guidance
from runs.experiment.records.notes import read_notes
from runs.experiment.records.requests import StopListener
from runs.experiment.results.status import Status, read_status
from runs.experiment.running import loop
from runs.experiment.settings import inherited
from runs.experiment.settings.config import load_config
from runs.experiment.settings.preflight import Options, preflight
from runs.files.scratch import scratch_folder
from runs.files.text import printable

app = typer.Typer()
Number = Annotated[int, typer.Argument(metavar="N", help="An attempt's number, as `pawl list` shows it.")]


@app.command()
def init(name: starting.OptionalName = None) -> None:
    """Propose .pawl/project.toml. With NAME, also make .pawl/NAME/ with a config.toml and a program.md to edit."""
    if name is None:
        starting.make_project_file(repository_root())
    else:
        starting.make_experiment(Folder(repository_root(), name))


@app.command()
def check(name: Name) -> None:
    """Validate the config, try the checks and score the starting code. Runs no agent."""
    context = preflight(find(name), Options(allow_dirty=True))
    listener = StopListener(None)
    try:
        with scratch_folder() as logs:
            check_experiment(context, listener.is_urgent, logs, partial(print, flush=True), warn)
    except InterruptError:
        raise typer.Exit(128 + (listener.signal or 0)) from None


@app.command()
def run(
    name: Name,
    fresh: Annotated[
        bool, typer.Option("--fresh", help="A new deadline, iteration budget and spending cap; the best stays.")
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

    with commands.take_lock(folder), _keeping_a_pacer(folder, options), progress.display(folder) as listener:
        stop = loop.run(folder, options, listener, lambda: spool.note(folder, action, "fresh" if options.fresh else ""))
    progress.farewell(folder, stop)
    if read_status(folder).status is Status.FINISHED and load_config(folder).experiment.pull_request:
        deliver_if_asked_for(folder)
    raise typer.Exit(stop.exit_code)


@contextmanager
def _keeping_a_pacer(folder: Folder, options: Options) -> Iterator[None]:
    """A route may be paced, and there may be no server. A runner ends what it starts, so the pacer comes first."""
    if not _has_tiers(folder, options):
        yield
        return
    with wanting_a_pacer():
        PacerKeeper().tick()
        yield


def _has_tiers(folder: Folder, options: Options) -> bool:
    with suppress(PawlError):  # the run then says what is wrong
        inheritance = inherited.from_project(folder, may_fetch=False) if options.fresh else None
        return bool(load_config(folder, inheritance=inheritance).agent.ladder)
    return False


@app.command()
def tell(name: Name, text: Annotated[list[str], typer.Argument(metavar="TEXT...")]) -> None:
    """Add guidance to every prompt from the next one on."""
    folder = find(name)
    spool.note(folder, "guided", add_guidance(folder, " ".join(text), getpass.getuser()).text)
    print("Added. The agent sees it from its next prompt on.")


@app.command()
def retest(name: Name, number: Number) -> None:
    """Measure attempt N again, for longer, and keep it if its gain is proven. Runs no agent."""
    from control.cli import progress

    folder = find(name)
    errands.require_possible(folder, ErrandKind.RETEST, number)
    options = Options(allow_dirty=True, only_retests=True)
    is_live = read_status(folder).status is Status.RUNNING
    if not is_live:
        preflight(folder, options)  # first, so that a refusal leaves no errand
    errands.ask(folder, ErrandKind.RETEST, number)
    spool.note(folder, "retest_asked", f"attempt {number}")
    if is_live:
        print(f"{name} is running, and retests attempt {number} before its next one. `pawl list {name}` shows it then.")
        return
    with commands.take_lock(folder), progress.display(folder) as listener:
        stop = loop.run(folder, options, listener)
    progress.farewell(folder, stop)
    raise typer.Exit(stop.exit_code)


@app.command()
def build_on(name: Name, number: Number) -> None:
    """Start the next attempt from attempt N's change, though that wasn't kept."""
    folder = find(name)
    errands.ask(folder, ErrandKind.BUILD_ON, number)
    spool.note(folder, "build_on_asked", f"attempt {number}")
    if ahead := errands.asked(folder, ErrandKind.BUILD_ON)[:-1]:
        print(f"An attempt will build on attempt {number}, after those on {', '.join(map(str, ahead))}.")
    else:
        print(f"The next attempt builds on attempt {number}.")
    status = read_status(folder).status
    if status is not Status.RUNNING:
        command = f"pawl run {name} --fresh" if status is Status.FINISHED else f"pawl resume {name}"
        print(f"{name} is not running (it is {status}). `{command}` starts it.")


@app.command()
def notes(name: Name) -> None:
    """Print the notes that agents and people keep for later attempts, and the file to edit."""
    folder = find(name)
    print(read_notes(folder).rstrip() or "There are no notes yet.")
    print(f"\nTo change them, edit {printable(str(folder.notes))}")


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
