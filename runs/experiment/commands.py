"""What people do to an experiment from outside its loop. The command line and the dashboard share these."""

from collections.abc import Callable
from typing import BinaryIO
from uuid import uuid4

from runs.errors import ConflictError
from runs.experiment import recovery, requests
from runs.experiment.bench import open_bench
from runs.experiment.config import load_config
from runs.experiment.folder import Folder
from runs.experiment.ledger import Ledger
from runs.experiment.preflight import Plan
from runs.experiment.requests import Inbox, Request
from runs.experiment.status import Status, standing
from runs.experiment.stops import Reason, Stop
from runs.files import lock
from runs.files.remove import remove
from runs.files.scratch import scratch_folder
from runs.files.text import excerpt
from runs.git.repository import Repository
from runs.git.slots import Pool
from runs.process import descendants
from runs.process.shell import Shell
from runs.scoring.noise import Noise
from runs.scoring.panel import Entry


def take_lock(folder: Folder) -> BinaryIO:
    """Become the experiment's one writer. Requests and refusals were meant for an earlier one, and go."""
    held = lock.acquire(folder.lock, patience=1)  # a liveness probe holds it for a moment
    if not held:
        raise ConflictError(
            f"{folder.lock}: {folder.name} is running (pid {excerpt(folder.lock, 20).strip() or 'unknown'}). "
            f"Wait for it, or end it with `pawl stop {folder.name}`."
        )
    requests.take(folder)
    folder.refusal.unlink(missing_ok=True)
    return held


def pause(folder: Folder) -> None:
    status = standing(folder).status
    if status is not Status.RUNNING:
        raise ConflictError(f"{folder.name} is not running (it is {status}), so there is nothing to pause.")
    requests.send(folder, Request.PAUSE)


def unpause(folder: Folder) -> bool:
    """Withdraw a pause that the runner hasn't reached yet. False if there is none."""
    return standing(folder).request is Request.PAUSE and requests.take(folder)


def stop(folder: Folder, *, now: bool) -> None:
    found = standing(folder)
    if found.status is Status.RUNNING:
        requests.send(folder, Request.STOP_NOW if now else Request.STOP)
    elif found.state and found.status in (Status.PAUSED, Status.CRASHED):
        with take_lock(folder):
            descendants.end(lambda: recovery.leftovers(folder))
            state = standing(folder).state or found.state
            Ledger(folder, state, lambda event: None).stop(Stop(Reason.STOPPED, "stopped on request"))
    else:
        raise ConflictError(f"{folder.name} is not running (it is {found.status}), so there is nothing to stop.")


def check(plan: Plan, inbox: Inbox, warn: Callable[[str], None]) -> tuple[Noise, float]:
    """Measure the code that a run would start from, and say how long a run takes. Leaves the experiment's files."""
    shell = Shell(f"PAWL_RUN_{uuid4().hex}", inbox.is_urgent)
    with (
        open_bench(plan.folder, plan.repository, plan.config, shell, warn) as bench,
        scratch_folder() as logs,
    ):
        try:
            found = bench.calibrate(Entry(plan.tip, logs)), bench.seconds_a_run
            bench.try_holdout(plan.tip)
            return found
        finally:
            shell.end_lingering()


def clean(folder: Folder, *, remove_worktrees: bool, warn: Callable[[str], None]) -> tuple[int, int]:
    """Delete the repository's idle checkouts, and perhaps the kept copies. Returns how many of each."""
    with take_lock(folder):
        descendants.end(lambda: recovery.leftovers(folder))
        recovery.salvage(folder, load_config(folder).recipe(folder), Shell(folder.tag, lambda: False), warn)
        copies = list(folder.path.glob("iter-*/wt")) if remove_worktrees else []
        repository = Repository(folder.root)
        linked = repository.git.entries("worktree", "list", "--porcelain", "-z")
        for copy in copies:
            if f"worktree {copy}" in linked:  # autorize's are registered with git
                repository.git("worktree", "remove", "--force", "--force", str(copy))
            remove(copy)
        return Pool(folder.root).free(), len(copies)
