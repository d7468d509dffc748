"""A card's commit as a git bundle, for a clone on another machine. It may never have been pushed."""

import re
from collections.abc import Sequence
from typing import BinaryIO

from control.fleet import branches
from control.models import TaskCard, User
from control.services import changes, permissions
from runs.errors import ConfigError, ConflictError
from runs.files.scratch import scratch_folder
from runs.git import remote
from runs.git.private import private_git

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_REF = "refs/pawl/card"


def open_bundle(card: TaskCard, commit: str, have: Sequence[str], *, by: User) -> BinaryIO:
    """One of the card's commits, with the history that a clone which holds the commits `have` lacks.

    It takes an operator: a viewer is shown changes, but not the rest of the repository.
    """
    permissions.require_operator(by)
    mission = card.mission
    if not commit or commit not in (changes.latest(card), changes.current(card), mission.tip):
        raise ConflictError(f"That is not the work that {card.key} has now. Try again.")
    if not all(map(_COMMIT.fullmatch, have)):
        raise ConfigError("Give each commit's whole id.", "have")
    repository = branches.repository_of(mission)
    if mission.remote:
        remote.fetch(repository, mission.remote, [commit])
    with scratch_folder() as folder:
        git = private_git(repository, folder / "git", folder)
        shared = git("rev-list", "--no-walk", "--ignore-missing", *have).split() if have else []
        if not shared:
            raise ConfigError(f"This clone shares no commit with {mission.project.name}. Go to a clone of that.")
        path = folder / "card.bundle"
        git("update-ref", _REF, commit)
        git("bundle", "create", "--quiet", str(path), _REF, "--not", *shared)
        return path.open("rb")  # which outlives its name
