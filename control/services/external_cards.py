"""Cards that a person, or an agent of their own, does outside Pawl."""

import re

from control.fleet import branches
from control.models import TaskCard, User
from control.models.cards import SETTLED
from control.models.missions import ENDED
from control.models.progress import Progress, Stage
from control.services import changes, permissions
from control.services.cards import holding, progress_of
from runs.card.records.results import WorkerResult
from runs.errors import ConfigError, ConflictError
from runs.files.text import printable
from runs.git import remote
from runs.git.command import GitError, RemoteError


def on_offer() -> list[TaskCard]:
    """The cards that wait for outside work now, claimed or not."""
    cards = TaskCard.objects.filter(stage=Stage.WORK).exclude(state__in=SETTLED).exclude(mission__status__in=ENDED)
    return [card for card in cards.exclude(questions__is_open=True) if card.load_progress().awaits_outside_work]


def claim(card: TaskCard, *, by: User) -> None:
    with holding(card, by, "claimed") as card, progress_of(card) as progress:
        _require_open_to(card, progress, by)
        progress.claimed_by = str(by)


def release(card: TaskCard, *, by: User) -> None:
    """Drop the claim on a card. Anyone may, since its claimant may be gone."""
    with holding(card, by, "released") as card, progress_of(card) as progress:
        if not progress.claimed_by or card.is_settled:
            raise ConflictError(f"{card.key} is not claimed.")
        progress.claimed_by = ""


def report(card: TaskCard, commit: str, result: WorkerResult, *, by: User) -> None:
    """Hand in outside work. It then meets the same bounds, gate and auditors as any other."""
    permissions.require_operator(by)
    card = TaskCard.objects.select_related("mission__project").filter(pk=card.pk).first() or card
    _require_open_to(card, card.load_progress(), by)
    if result.result == "subphase_complete":
        raise ConfigError("Pawl keeps no parts of outside work. Report the commit when the card is whole.", "result")
    needs_commit = commit or result.result == "phase_complete"
    pinned = _pinned(card, commit.strip()) if needs_commit else None  # it calls the remote, so nothing is locked yet
    with holding(card, by, "reported", f"{result.result} {commit}") as card, progress_of(card) as progress:
        _require_open_to(card, progress, by)
        progress.claimed_by = str(by)
        progress.reported = result
        progress.reported_commit = pinned
        if needs_commit and not pinned:
            progress.reported = WorkerResult(result="failed", summary=changes.DROPPED_FOR_A_SECRET)


def run_locally(card: TaskCard, reason: str, *, by: User) -> None:
    with holding(card, by, "run_locally", reason) as card, progress_of(card) as progress:
        if not card.spec.is_external or progress.runs_locally or progress.reported or card.is_settled:
            raise ConflictError(f"{card.key} is not waiting for an outside agent.")
        if not reason.strip():
            raise ConfigError("Say why this card should run locally. The reason is recorded.", "reason")
        if "worker" not in card.mission.definition.roles:
            raise ConflictError("This mission has no [roles.worker] to run it.")
        card.reason = printable(reason.strip())
        progress.runs_locally = card.reason
        progress.offered = False
        progress.claimed_by = ""


def _require_open_to(card: TaskCard, progress: Progress, by: User) -> None:
    is_over = progress.reported or card.stage != Stage.WORK or card.is_settled
    if not progress.offered or is_over or card.questions.filter(is_open=True).exists():
        raise ConflictError(f"{card.key} is not waiting for an outside agent (it is {card.state}).")
    if progress.claimed_by not in ("", str(by)):
        raise ConflictError(f"{card.key} is claimed by {progress.claimed_by}.")


def _pinned(card: TaskCard, commit: str) -> str | None:
    """Find the reported commit, and give it a ref that keeps it. Returns its whole id, or None if it leaks a secret."""
    mission = card.mission
    repository = branches.repository_of(mission)
    url = mission.remote or remote.url_of(repository, mission.project.remote)
    try:
        if url and re.fullmatch(r"[0-9a-f]{40}|[0-9a-f]{64}", commit):
            remote.fetch(repository, url, [commit])
        found = repository.resolve(commit) if commit and printable(commit) == commit else None
        is_related = found and repository.git("merge-base", mission.tip, found, may_be_absent=True)
    except RemoteError:
        raise
    except GitError:
        found = is_related = None
    if not (found and is_related):
        where = "Make it there, or push it to the project's remote and give its whole id"
        raise ConfigError(
            f"{repository.root} has no commit {commit!r} that builds on {mission.branch}. {where}.", "commit"
        )
    if changes.leaks(mission, found, card.merges):
        return None
    pin = f"refs/pawl/missions/{mission.pk}/reported-{found}"
    repository.git("update-ref", pin, found)
    if mission.remote:
        remote.push(repository, mission.remote, found, pin)
    return found
