"""A mission's branch: in the project's repository and, in a fleet, on its remote too."""

from pathlib import Path

from control.models import Mission
from runs.git import remote
from runs.git.repository import Repository


def repository_of(mission: Mission) -> Repository:
    return Repository(Path(mission.project.path))


def tip(mission: Mission) -> str:
    return repository_of(mission).tip(mission.branch) or mission.tip


def move(mission: Mission, commit: str) -> None:
    """Move the branch from `mission.tip` to the commit, by compare and swap. Safe to repeat."""
    repository = repository_of(mission)
    repository.require_not_checked_out(mission.branch)
    if mission.remote:
        remote.fetch(repository, mission.remote, [commit])
        remote.push(repository, mission.remote, commit, f"refs/heads/{mission.branch}")
    if (found := repository.tip(mission.branch)) != commit:
        repository.move(mission.branch, commit, expected=found and mission.tip)
