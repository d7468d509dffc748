"""Starting a runner that outlives this process."""

import subprocess
import sys
from pathlib import Path
from threading import Thread, Timer
from typing import BinaryIO

from control.installation import CALLER_ENVIRONMENT
from runs.card.records.folder import AttemptFolder
from runs.check.folder import CheckFolder
from runs.durations import format_duration
from runs.experiment.commands import take_lock
from runs.experiment.picking.jobs import PickingJob, save_job
from runs.experiment.records.folder import Folder
from runs.experiment.records.requests import StopRequest, pending
from runs.experiment.results import measurement
from runs.experiment.settings.preflight import Options
from runs.experiment.watching import watcher
from runs.files import lock
from runs.files.atomic import write_atomic
from runs.inquiry.records import InquiryFolder
from runs.outages import require_room
from runs.process import runner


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
    if options.only_updates:
        flags.append("--only-updates")
    if options.began_on:
        flags.append(f"--began-on={options.began_on}")
    require_room(folder.path)  # or the runner couldn't even say why it doesn't start
    folder.hide_from_git()
    _detach(["runs", str(folder.root), folder.flavor, f"--name={folder.name}", *flags], take_lock(folder), folder.path)


def end_if_stuck(folder: Folder) -> None:
    """End an experiment's runner that has not started, if it is overdue or was asked to stop at once."""
    if not runner.is_starting(folder.lock):
        return
    if pending(folder) is StopRequest.STOP_NOW:
        runner.kill_if_starting(folder.lock)
    elif runner.is_overdue(folder.lock) and lock.is_held(folder.lock) and runner.kill_if_starting(folder.lock):
        write_atomic(folder.refusal, never_started(folder.path))


def never_started(folder: Path) -> str:
    """What to tell a person of a runner that was overdue."""
    return (
        f"{folder / 'runner.log'}: the runner did not start within {format_duration(runner.START_LIMIT)}. "
        "Check the machine's load, and that Pawl's Python starts. Then try again."
    )


def launch_attempt(folder: AttemptFolder) -> None:
    """Start the runner of a card's attempt, unless one is at work on it."""
    if held := lock.acquire(folder.lock, patience=1):
        _detach(["runs.card", str(folder.path)], held, folder.path)


def launch_inquiry(folder: InquiryFolder) -> None:
    """Start the runner that answers a question."""
    if held := lock.acquire(folder.lock, patience=1):
        _detach(["runs.inquiry", str(folder.path)], held, folder.path)


def launch_measurement(folder: Folder) -> None:
    """Start measuring an experiment's baseline against its best."""
    _detach(
        ["runs.experiment.verification", str(folder.root), folder.name, folder.flavor],
        measurement.take_lock(folder),
        folder.path,
    )
    _limit_start(folder.measuring)


def launch_picking(folder: Folder, job: PickingJob) -> None:
    """Start a pick or an ablation."""
    with measurement.take_lock(folder) as held:
        save_job(folder, job)
        _detach(["runs.experiment.picking", str(folder.root), folder.name, folder.flavor], held, folder.path)
    _limit_start(folder.measuring)


def launch_watch(folder: Folder, remote_name: str) -> None:
    """Start one watch of an experiment's target."""
    _detach(
        ["runs.experiment.watching", str(folder.root), folder.name, folder.flavor, remote_name],
        watcher.take_lock(folder),
        folder.path,
    )
    _limit_start(folder.watching)


def launch_check(folder: CheckFolder) -> None:
    """Start the process of a new check."""
    held = lock.acquire(folder.lock, patience=1)
    assert held  # nobody else knows of the folder yet
    _detach(["runs.check", str(folder.path)], held, folder.path)
    _limit_start(folder.lock)


def _limit_start(path: Path) -> None:
    """Bound the start of a process that no supervisor watches."""
    timer = Timer(runner.START_LIMIT + 1, lambda: runner.is_overdue(path) and runner.kill_if_starting(path))
    timer.daemon = True
    timer.start()


def _detach(arguments: list[str], held: BinaryIO, folder: Path) -> None:
    """Start the runner in a session of its own. It inherits the lock, so nobody ever finds that free in between."""
    with held, (folder / "runner.log").open("ab") as log:
        process = subprocess.Popen(
            # -P keeps a `runs` folder in the user's repository from being imported in place of Pawl's.
            [sys.executable, "-P", "-m", *arguments, runner.hand_over(held)],
            cwd=folder,
            env=CALLER_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[held.fileno()],
            start_new_session=True,
        )
    Thread(target=process.wait, daemon=True).start()
