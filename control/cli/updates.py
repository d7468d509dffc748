"""`pawl update`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from control import spool
from control.cli import missions
from control.cli.arguments import Name, find, repository_root
from control.cli.boot import boot
from control.cli.reports import best_line
from runs.errors import PawlError
from runs.experiment import commands, updating
from runs.experiment.records import updates
from runs.experiment.records.folder import Folder
from runs.experiment.results.headline import read_headline
from runs.experiment.results.measurement import require_state
from runs.experiment.running import loop
from runs.experiment.settings.target import fetch_todays_target, target_of
from runs.files.text import printable
from runs.git.repository import Repository

app = typer.Typer()


@app.command()
def update(name: Name) -> None:
    """Merge the target into the branch if the gate passes, and measure the baseline anew. Also takes mission-ID."""
    mission = re.fullmatch(r"mission-([0-9]{1,18})", name)
    if mission and not Folder(repository_root(), name).config.exists():
        missions.update(int(mission[1]))
        return
    folder = find(name)
    if not folder.state.exists() and Repository(folder.root).tip(folder.branch):
        _update_on_its_worker(folder)
        return
    require_state(folder)
    target = target_of(folder)
    commit = fetch_todays_target(folder)
    what = f"{target} at {commit[:10]}"
    with _noting_a_refusal(folder, what):
        if not updating.is_needed(folder, commit, target):
            print(printable(f"{folder.branch} is up to date with {target}."))
            return
        is_merged = _merge(folder, commit, target)
    spool.note(folder, "updated" if is_merged else "update_requested", what)
    if is_merged:
        state = require_state(folder)
        print(printable(f"{folder.branch} now holds {target} ({commit[:10]})."))
        print(f"Best: {best_line(state, read_headline(folder, state))}")
    else:
        print(printable(f"{name} is running, and merges {target} after the attempt in hand."))


def _merge(folder: Folder, commit: str, target: str) -> bool:
    """Returns whether it is done. With no live run, this process does it."""
    earlier = len(updates.ended(folder))
    updating.ask(folder, commit, target)
    if updating.is_left_by_the_run(folder, commit):
        print(printable(f"Checking {folder.branch} with {target} merged in."), flush=True)
        with commands.take_lock(folder):
            stop = loop.run(folder, updating.ONLY_UPDATES, lambda event: None)
        if stop.exit_code:
            updates.withdraw(folder, commit)
            raise PawlError(stop.message)
    updating.require_unrefused(folder, [commit], earlier)
    return not updates.is_asked(folder, commit)


@contextmanager
def _noting_a_refusal(folder: Folder, what: str) -> Iterator[None]:
    try:
        yield
    except PawlError:
        spool.note(folder, "update_refused", what)
        raise


def _update_on_its_worker(folder: Folder) -> None:
    """An experiment with a branch and no state here may have its files on a worker, which the database knows."""
    boot()
    from control.models import Experiment
    from control.services import accounts, experiment_updates

    rows = Experiment.objects.filter(project__path=str(folder.root), name=folder.name, flavor=folder.flavor)
    experiment = rows.exclude(remote="").first()
    if experiment is None:
        require_state(folder)
    elif experiment_updates.update_experiment(experiment, by=accounts.owner()):
        print(f"{folder.branch} is up to date with its target.")
    else:
        print(f"The worker {experiment.worker} is to merge the target. The experiment's page says how that goes.")
