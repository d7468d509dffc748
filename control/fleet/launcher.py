"""Starting a runner that outlives this process."""

import subprocess
import sys
from pathlib import Path
from threading import Thread
from typing import BinaryIO

from control.installation import CALLER_ENVIRONMENT
from runs.card.records.folder import AttemptFolder
from runs.check.folder import CheckFolder
from runs.experiment.commands import take_lock
from runs.experiment.records.folder import Folder
from runs.experiment.results import measurement
from runs.experiment.settings.preflight import Options
from runs.files import lock


def launch(folder: Folder, options: Options) -> None:
    """Start an experiment's runner."""
    flags = []
    if options.fresh:
        flags.append("--fresh")
    if options.allow_dirty:
        flags.append("--allow-dirty")
    if options.target_commit:
        flags.append(f"--target-commit={options.target_commit}")
    if options.only_retests:
        flags.append("--only-retests")
    folder.hide_from_git()
    _detach(["runs", str(folder.root), folder.flavor, f"--name={folder.name}", *flags], take_lock(folder), folder.path)


def launch_attempt(folder: AttemptFolder) -> None:
    """Start the runner of a card's attempt, unless one is at work on it."""
    if held := lock.acquire(folder.lock, patience=1):
        _detach(["runs.card", str(folder.path)], held, folder.path)


def launch_measurement(folder: Folder) -> None:
    """Start measuring an experiment's baseline against its best."""
    _detach(
        ["runs.experiment.verification", str(folder.root), folder.name, folder.flavor],
        measurement.take_lock(folder),
        folder.path,
    )


def launch_check(folder: CheckFolder) -> None:
    """Start the process of a new check."""
    held = lock.acquire(folder.lock, patience=1)
    assert held  # nobody else knows of the folder yet
    _detach(["runs.check", str(folder.path)], held, folder.path)


def _detach(runner: list[str], held: BinaryIO, folder: Path) -> None:
    """Start the runner in a session of its own. It inherits the lock, so nobody ever finds that free in between."""
    with held, (folder / "runner.log").open("ab") as log:
        process = subprocess.Popen(
            # -P keeps a `runs` folder in the user's repository from being imported in place of Pawl's.
            [sys.executable, "-P", "-m", *runner, f"--lock-fd={held.fileno()}"],
            cwd=folder,
            env=CALLER_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[held.fileno()],
            start_new_session=True,
        )
    Thread(target=process.wait, daemon=True).start()
