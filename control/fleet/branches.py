"""A mission's branch: in the project's repository and, in a fleet, on its remote too. Never called in a transaction."""

from pathlib import Path

from control.models import Mission
from runs.git import remote
from runs.git.command import Git, GitError
from runs.git.repository import Repository
from runs.home import pawl_home
from runs.process import descendants

_MOVER = "PAWL_MOVES_BRANCH"  # in the environment of each git that works on a mission's branch


def repository_of(mission: Mission) -> Repository:
    return Repository(Path(mission.project.path))


def tip(mission: Mission) -> str:
    return _interruptible(mission).tip(mission.branch) or mission.tip


def is_pushed(mission: Mission, commit: str) -> bool:
    """Whether the remote's branch is at the commit."""
    if not mission.remote:
        return False
    pushed = remote.refs_under(_interruptible(mission), mission.remote, "refs/heads/pawl")
    return pushed.get(f"refs/heads/{mission.branch}") == commit


def move(mission: Mission, commit: str) -> None:
    """Move the branch from `mission.tip` to the commit, by compare and swap. Safe to repeat."""
    repository = _interruptible(mission)
    repository.require_not_checked_out(mission.branch)
    if mission.remote:
        remote.fetch(repository, mission.remote, [commit])
        remote.push(repository, mission.remote, commit, f"refs/heads/{mission.branch}")
    move_here(mission, commit)


def move_here(mission: Mission, commit: str) -> None:
    """Do `move` in the project's repository alone."""
    repository = _interruptible(mission)
    found = repository.tip(mission.branch)
    if found == commit:
        return
    try:
        repository.move(mission.branch, commit, expected=found and mission.tip)
    except GitError:
        if repository.tip(mission.branch) != commit:  # or else another server was first
            raise


def interrupt(mission: Mission) -> None:
    """End any git on this machine that is moving the branch, even one whose server has died since."""
    descendants.end(lambda: descendants.tagged(_MOVER, _tag(mission)))


def _interruptible(mission: Mission) -> Repository:
    repository = repository_of(mission)
    repository.git = Git.at(repository.root, {_MOVER: _tag(mission)})
    return repository


def _tag(mission: Mission) -> str:
    return f"{pawl_home()}:{mission.pk}"
