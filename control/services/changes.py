"""A card's change as it stands. It is read from git, so that what a person approves is what lands."""

from typing import BinaryIO

from control.fleet import branches
from control.models import Question, TaskCard
from control.models.questions import QuestionKind
from runs.errors import ConflictError
from runs.files.scratch import scratch_folder
from runs.git import remote
from runs.git.merge import between
from runs.git.private import private_git
from runs.process.secrets import Secrets


def awaited_approval(card: TaskCard) -> Question | None:
    return Question.objects.unanswered().filter(card=card, kind=QuestionKind.LANDING).first()


def current(card: TaskCard) -> str:
    """The commit that holds the card's work. Empty until a writing phase has ended."""
    return card.load_progress().commit or ""


def open_diff(card: TaskCard, commit: str) -> BinaryIO:
    """All that `commit`, which must be the card's current one, adds to the mission's branch."""
    if not commit or commit != current(card):
        raise ConflictError(f"That is not the change that {card.key} has now. Load it again.")
    mission = card.mission
    repository = branches.repository_of(card.mission)
    if mission.remote:
        remote.fetch(repository, mission.remote, [commit, mission.tip])
    secrets = Secrets(*(role.environment() for role in mission.definition.roles.values()))
    with scratch_folder() as folder:
        git = private_git(repository, folder / "git", folder)
        path = folder / "changes.diff"
        change = between(git, git("merge-base", mission.tip, commit), commit)
        change.save_diff(git, path)
        change.redact_diff(git, path, secrets)
        return path.open("rb")  # which outlives its name
