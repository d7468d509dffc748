"""What people do to an experiment from outside its loop. The command line and the dashboard share these."""

from collections.abc import Callable
from typing import BinaryIO

from runs.errors import ConflictError, PawlError, explain
from runs.experiment.records import requests
from runs.experiment.records.folder import Folder
from runs.experiment.records.requests import StopRequest
from runs.experiment.records.stops import Reason, Stop
from runs.experiment.records.writer import RunWriter
from runs.experiment.results.status import Status, read_status
from runs.experiment.running import recovery
from runs.experiment.settings.config import load_config
from runs.files import lock
from runs.files.remove import remove
from runs.files.text import excerpt
from runs.git.repository import Repository
from runs.git.slots import Pool
from runs.process import descendants
from runs.process.shell import Shell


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
    status = read_status(folder).status
    if status is not Status.RUNNING:
        raise ConflictError(f"{folder.name} is not running (it is {status}), so there is nothing to pause.")
    requests.send(folder, StopRequest.PAUSE)


def unpause(folder: Folder) -> bool:
    """Withdraw a pause that the runner hasn't reached yet. False if there is none."""
    if read_status(folder).request is not StopRequest.PAUSE:
        return False
    if folder.config.stat().st_mtime > folder.lock.stat().st_mtime:  # the runner signed its lock as it started
        raise ConflictError(
            f"{folder.config} has changed, and a run reads it only as it starts. "
            f"{folder.name} pauses after the attempt in hand. Resume it then."
        )
    return requests.take(folder)


def stop(folder: Folder, *, now: bool) -> None:
    found = read_status(folder)
    if found.status is Status.RUNNING:
        requests.send(folder, StopRequest.STOP_NOW if now else StopRequest.STOP)
    elif found.state and found.status in (Status.PAUSED, Status.CRASHED):
        with take_lock(folder):
            descendants.end(lambda: recovery.leftovers(folder))
            writer = RunWriter(folder, read_status(folder).state or found.state, lambda event: None)
            if found.status is Status.CRASHED and folder.is_native:
                _settle_the_crash(writer)
            writer.stop(Stop(Reason.STOPPED, "stopped on request"))
    else:
        raise ConflictError(f"{folder.name} is not running (it is {found.status}), so there is nothing to stop.")


def _settle_the_crash(writer: RunWriter) -> None:
    """Save the unfinished attempt's change, and record what it cost. Whatever stands in the way, the run stops."""
    folder = writer.folder
    repository = Repository(folder.root)
    try:
        recovery.save_unfinished(folder, load_config(folder).workspace_config(folder), writer.warn)
        recovery.settle(repository, writer, repository.tip(folder.branch) or writer.state.base_commit)
    except (PawlError, OSError) as error:
        writer.warn(f"The unfinished attempt is saved only when the run resumes. {explain(error)}")


def clean(folder: Folder, *, remove_worktrees: bool, warn: Callable[[str], None]) -> tuple[int, int]:
    """Delete the repository's idle checkouts, and perhaps the kept copies. Returns how many of each."""
    with take_lock(folder):
        descendants.end(lambda: recovery.leftovers(folder))
        recovery.salvage(folder, load_config(folder).workspace_config(folder), Shell(folder.tag, lambda: False), warn)
        copies = list(folder.path.glob("iter-*/wt")) if remove_worktrees else []
        repository = Repository(folder.root)
        linked = repository.git.entries("worktree", "list", "--porcelain", "-z")
        for copy in copies:
            if f"worktree {copy}" in linked:  # autorize's are registered with git
                repository.git("worktree", "remove", "--force", "--force", str(copy))
            remove(copy)
        return Pool(folder.root).free(), len(copies)
