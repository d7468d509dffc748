"""A card's change as it stands. It is read from git, so that what a person approves is what lands."""

from typing import BinaryIO

from control.fleet import branches
from control.models import Mission, Question, Route, TaskCard
from control.models.questions import QuestionKind
from runs.errors import ConflictError
from runs.files.scratch import scratch_folder
from runs.git import remote
from runs.git.leaks import history_leaks, scan_change
from runs.git.merge import between
from runs.git.private import private_git
from runs.git.real_merges import footing_of, start_of
from runs.process.secrets import Secrets
from runs.project.target import merged_by_hand

DROPPED_FOR_A_SECRET = (
    "Pawl dropped the commit: it or one before it holds the value of a secret variable. Rewrite them without it."
)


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
    with scratch_folder() as folder:
        git = private_git(repository, folder / "git", folder)
        path = folder / "changes.diff"
        change = between(git, start_of(git, mission.tip, commit), commit)
        change.save_redacted_diff(git, path, _secrets_of(mission))
        return path.open("rb")  # which outlives its name


def leaks(mission: Mission, commit: str, merges: str = "") -> bool:
    """Whether outside work brings a secret, in its files or anywhere in its history.

    What it merges from the target, or the commit `merges`, is not its own.
    """
    secrets = _secrets_of(mission)
    with scratch_folder() as folder:
        repository = branches.repository_of(mission)
        git = private_git(repository, folder / "git", folder)
        merged = merged_by_hand(
            repository, git, mission.target or mission.definition.target, mission.tip, commit, merges
        )
        change = between(git, footing_of(git, git("merge-base", mission.tip, commit), merged).commit, commit)
        if history_leaks(git, footing_of(git, mission.tip, merged).commit, commit, secrets):
            return True
        return scan_change(git, change.parent, commit, change.paths, secrets).leaks


def _secrets_of(mission: Mission) -> Secrets:
    """Those of every agent that may work on it."""
    agents = [*mission.definition.roles.values(), *(route.agent for route in Route.objects.all())]
    return Secrets(*(agent.environment() for agent in agents))
