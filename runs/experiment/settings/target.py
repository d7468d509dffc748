"""An experiment's target: the branch that its work returns to."""

from contextlib import suppress

from runs.errors import ConfigError
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import State
from runs.experiment.settings.config import load_config
from runs.files import documents
from runs.git.command import GitError
from runs.git.repository import Repository
from runs.project.target import fetch_target, locate, remote_branches


def target_of(folder: Folder) -> str:
    """The `target` key, or else the branch that the run began on. It calls no remote.

    A run of an earlier release has recorded none, nor has one that began on a detached HEAD.
    """
    state = documents.load(folder.state, State)
    if target := load_config(folder).target or (state and state.target) or _usual_target(folder):
        return target
    message = f'nothing says which branch {folder.name} is for. Write target = "main", or its name, at the top.'
    raise ConfigError(message, "target", source=folder.config)


def fetch_todays_target(folder: Folder, remote_name: str = "") -> str:
    """The commit that the target is at now. `remote_name` is the project's remote, where that is known."""
    repository = Repository(folder.root)
    target = target_of(folder)
    try:
        return fetch_target(repository, target, folder.config, remote_name)
    except ConfigError:
        remote, branch = locate(repository, target, remote_name)
        with suppress(GitError):  # a run may have begun on a branch that was never pushed
            if remote and branch not in remote_branches(repository, remote) and (commit := repository.tip(branch)):
                return commit
        raise


def _usual_target(folder: Folder) -> str:
    """The remote's default branch, or else the branch that is checked out."""
    repository = Repository(folder.root)
    if default := repository.remote_heads.get("refs/remotes/origin/HEAD"):
        return default.removeprefix("refs/remotes/origin/")
    return "" if repository.current_branch == folder.branch else repository.current_branch
