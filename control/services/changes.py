"""A card's change, and a run's. They are read from git, so that what a person approves is what lands."""

import io
import json
from collections.abc import Callable
from typing import BinaryIO

from control.fleet import branches
from control.models import Experiment, Mission, Question, Route, TaskCard
from control.models.cards import ABANDONED, CardState
from control.models.questions import QuestionKind
from runs.card.records.packet import Kind
from runs.errors import ConflictError
from runs.experiment.results import exports
from runs.files.scratch import scratch_folder
from runs.git import remote
from runs.git.command import Git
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


def latest(card: TaskCard) -> str:
    """The commit that it landed as, or else that of its work. For an abandoned card, also work that fell short."""
    if card.state == CardState.DONE:
        return card.commit
    progress = card.load_progress()
    saved = progress.latest_commit if card.state in ABANDONED else ""
    return saved or progress.commit or ""


def open_diff(card: TaskCard, commit: str) -> BinaryIO:
    """All that the card adds, or has added, to the mission's branch. `commit` must be its current or latest one."""
    if commit not in (current(card), latest(card)) or (latest(card) and not commit):
        raise ConflictError(f"That is not the change that {card.key} has now. Load it again.")
    if card.state == CardState.DONE:
        return _open_landed_diff(card)
    if not commit:
        raise ConflictError(f"{card.key} has no change yet. It has one once a writing phase has ended.")
    return _open_diff_from(card.mission, lambda git: start_of(git, card.mission.tip, commit), commit)


def start_of_branch(mission: Mission) -> str:
    """The commit that the mission's own work is measured against, so that what it merged from its target is not."""
    return mission.load_state().baseline or mission.base_commit


def open_branch_diff(mission: Mission) -> BinaryIO:
    """All that has landed on the mission's branch."""
    start = start_of_branch(mission)
    if start == mission.tip:
        return io.BytesIO()
    return _open_diff_from(mission, lambda git: start, mission.tip)


def open_patch(experiment: Experiment) -> BinaryIO:
    """Pawl's changes that are on the experiment's branch, as one diff against the branch without them."""
    with scratch_folder() as folder, (folder / "changes.diff").open("wb") as file:
        exports.write_patch(experiment.folder, file, experiment.repository)
        return (folder / "changes.diff").open("rb")  # which outlives its name


def _open_landed_diff(card: TaskCard) -> BinaryIO:
    """From the tip that it landed on, since its steps are several commits. What it merged is not its own."""
    landings = card.attempts.filter(kind=Kind.LAND, commit=card.commit).order_by("number")
    packet = landings.values_list("packet", flat=True).last() if card.commit else None
    if packet is None:
        return io.BytesIO()
    base = json.loads(packet)["base"]

    def start(git: Git) -> str:
        commits = git("rev-list", "--first-parent", "--parents", card.commit, f"^{base}").splitlines()
        return footing_of(git, base, [merged for line in commits for merged in line.split()[2:]]).commit

    return _open_diff_from(card.mission, start, card.commit)


def _open_diff_from(mission: Mission, start: Callable[[Git], str], commit: str) -> BinaryIO:
    repository = branches.repository_of(mission)
    if mission.remote:
        remote.fetch(repository, mission.remote, [commit, mission.tip])
    if not repository.resolve(commit):
        raise ConflictError(f"{repository.root} no longer has the commit {commit[:10]}, so its change can't be shown.")
    with scratch_folder() as folder:
        git = private_git(repository, folder / "git", folder)
        path = folder / "changes.diff"
        between(git, start(git), commit).save_redacted_diff(git, path, _secrets_of(mission))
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
