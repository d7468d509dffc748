"""Asking for an update from outside the run, and hearing how it went. The command line and the server share this."""

import time
from collections.abc import Callable

from runs.errors import ConflictError
from runs.experiment.records import updates
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import State
from runs.experiment.results.measurement import require_state
from runs.experiment.running.merging import merged_tree, require_tip
from runs.experiment.settings.preflight import Options, preflight
from runs.files import documents, lock
from runs.git.divergence import holds
from runs.git.repository import Repository

ONLY_UPDATES = Options(allow_dirty=True, only_updates=True)
PATIENCE_WITH_A_RUN = 5.0  # seconds. Its attempt in hand comes first, and that seldom ends so soon


def is_needed(folder: Folder, commit: str, name: str) -> bool:
    """Whether the branch lacks the commit, or an update is yet to be ended.

    Raises ConflictError for what is clear without running any check.
    """
    repository = Repository(folder.root)
    tip = require_tip(folder, repository)
    if holds(repository, tip, commit):
        state = documents.load(folder.state, State)
        return bool(state and state.stop_set_aside)
    repository.require_not_checked_out(folder.branch)
    merged_tree(folder, repository, tip, commit, name)
    return True


def ask(folder: Folder, commit: str, name: str, since: str = "") -> None:
    """Leave the update for a runner: the live one, or one that the caller starts with ONLY_UPDATES."""
    require_state(folder)
    if not lock.is_held(folder.lock):
        preflight(folder, ONLY_UPDATES)  # first, so that a refusal leaves no errand
    updates.ask(folder, commit, name, since)


def is_left_by_the_run(folder: Folder, commit: str) -> bool:
    """Whether the update needs a runner of its own. A live run gets a little time to do it, or to end."""
    wait_until(lambda: not (lock.is_held(folder.lock) and updates.is_asked(folder, commit)), PATIENCE_WITH_A_RUN)
    return not lock.is_held(folder.lock) and updates.is_asked(folder, commit)


def require_unrefused(folder: Folder, commits: list[str], earlier: int) -> None:
    """Raise the refusal of one of these commits, if there is one after the `earlier` updates that had ended."""
    for update in updates.ended(folder)[earlier:]:
        if update.commit in commits and update.outcome == "refused":
            raise ConflictError(update.message)


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    """Returns whether it came true in time."""
    give_up = time.monotonic() + seconds
    while not condition():
        if time.monotonic() >= give_up:
            return False
        time.sleep(0.1)
    return True
