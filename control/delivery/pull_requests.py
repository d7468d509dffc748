"""One delivery: pushing a run's branch, and opening or updating its pull request. Pawl does this, never an agent."""

import re
from contextlib import suppress
from pathlib import Path
from typing import Any

from django.db.models import F
from django.utils import timezone
from pydantic import BaseModel, Field

from control.delivery import follow_ups, following, pushing, standing
from control.delivery.claims import claiming
from control.delivery.descriptions import PullRequestText, describe, rewritten
from control.delivery.forge import repository_at
from control.delivery.gh import CALLS_FOR, ForgeError, Gh, UnreadableAnswerError, gh_for_target
from control.delivery.project_remotes import ProjectRemotes
from control.delivery.pull_request_view import Commenter, OpenedPullRequest
from control.delivery.pushing import PrivateCommitsError, PushLeave, StillMergingError
from control.delivery.standing import Run
from control.models import Experiment
from control.models.cards import CardState
from control.models.deliverable import DeliveryState, PullRequestState
from runs.errors import ConflictError, PawlError, explain
from runs.experiment.results.credit import find_credit
from runs.experiment.results.measurement import require_state
from runs.files.text import printable
from runs.git import remote
from runs.git.divergence import count_beyond
from runs.git.repository import Repository
from runs.git.rewrites import beyond
from runs.home import pawl_home
from runs.process import descendants
from runs.process.secrets import Secrets


class DeliveryEndedError(ConflictError):
    """The pull request is merged or closed, and there is no call for another."""


class _Listed(BaseModel):
    url: str
    owner: Commenter | None = Field(None, validation_alias="headRepositoryOwner")


def push_and_open(run: Run, leave: PushLeave = PushLeave.ON_THE_BRANCH) -> None:
    """Deliver the run now, unless a server is doing so. How far that got is on `run` and its row, even if it raises."""
    with claiming(type(run).objects.all(), run.pk) as is_claimed:
        if not is_claimed:
            raise ConflictError(f"{run.branch} is being delivered already. Try again in a moment.")
        type(run).objects.filter(pk=run.pk).update(delivery_tries=0, delivery_retry_at=None)
        run.refresh_from_db()
        deliver_claimed(run, leave)


def deliver_claimed(run: Run, leave: PushLeave) -> None:
    """Do `push_and_open` for a run that the caller has claimed."""
    descendants.end(lambda: descendants.tagged(CALLS_FOR, _tag(run)))  # left by a server that died
    repository = Repository(Path(run.project.path))
    pushed = _push(run, repository, leave)
    try:
        if run.pull_request and not run.pull_request_has_ended:
            columns = _update(run, repository)
        else:
            columns = _open(run, repository)
    except (PawlError, OSError) as error:
        done_to_it = "updated" if run.pull_request and not run.pull_request_has_ended else "opened"
        words = f"{pushed}, but no pull request is {done_to_it}: {explain(error)}"
        raise PawlError(record(run, DeliveryState.PUSHED, words)) from error
    record(run, DeliveryState.COMPLETE, f"{pushed}.", forge_due_at=following.first_look(timezone.now()), **columns)


def record(run: Run, state: DeliveryState, words: str, **columns: Any) -> str:
    """Save how the delivery went. Returns the words as they may be shown."""
    words = printable(Secrets().redact(words))
    columns = {"private_commits": [], "delivery_state": state, "delivery": words, **columns}
    type(run).objects.filter(pk=run.pk).update(revision=F("revision") + 1, **columns)
    for name, value in columns.items():
        setattr(run, name, value)
    return words


def _push(run: Run, repository: Repository, leave: PushLeave) -> str:
    """Returns what was done, in words."""
    mends = follow_ups.cards_of(run).filter(state=CardState.DONE)
    landed = list(mends.values_list("pk", flat=True))  # before the push, which then holds them all
    try:
        _require_deliverable(run, repository)
        _require_wanted(run, repository, leave)
        pushing.push(run, leave)
    except DeliveryEndedError:
        if run.delivery_state != DeliveryState.COMPLETE:
            record(run, DeliveryState.COMPLETE, f"Its pull request was {run.pull_request_state}.")
        raise
    except StillMergingError as error:
        record(run, DeliveryState.WAITING, str(error))
        raise
    except (PawlError, OSError) as error:
        private = error.commits if isinstance(error, PrivateCommitsError) else []
        words = record(run, DeliveryState.FAILED, explain(error), private_commits=private)
        raise (ConflictError if isinstance(error, ConflictError) else PawlError)(words) from error
    mends.filter(pk__in=landed).update(awaits_push=False)
    standing.look(run)
    return f"{run.branch} is pushed to {pushing.remote_words(run)}"


def _require_deliverable(run: Run, repository: Repository) -> None:
    if repository.tip(run.branch) in (None, run.base_commit):
        raise ConflictError(f"{run.branch} has no change to deliver yet.")
    if isinstance(run, Experiment) and not run.pull_request:  # one that claims a gain must be corrected
        credit = find_credit(run.folder, require_state(run.folder), repository)
        if all(change.fate.is_gone for change in credit.changes):
            raise ConflictError(f"{run.branch} has no change of Pawl's to deliver.")


def _require_wanted(run: Run, repository: Repository, leave: PushLeave) -> None:
    """Refuse to go on from a pull request that has ended, unless there is new work or a person asks."""
    if run.pull_request and run.pull_request_state != PullRequestState.MERGED:
        with suppress(ForgeError):  # the push doesn't need the forge
            following.note(run, _opened(run).view())
    if not run.pull_request_has_ended:
        return
    is_merged = run.pull_request_state == PullRequestState.MERGED
    if is_merged and not _has_work_since_the_merge(run, repository):
        raise DeliveryEndedError(f"{run.pull_request} was merged, and {run.branch} has nothing new since.")
    if not (leave or (is_merged and run.wants_pull_request)):
        raise DeliveryEndedError(f"{run.pull_request} was {run.pull_request_state}.")


def _has_work_since_the_merge(run: Run, repository: Repository) -> bool:
    remotes = ProjectRemotes(run.project)
    target = remotes.target_commit(standing.target_of(run, remotes))
    if remotes.own and run.merged_commit:
        with suppress(PawlError):  # others may have added to the branch; without that commit, its parents aren't known
            remote.fetch(repository, remotes.own, [run.merged_commit])
    lost = beyond(repository, run.remote_tips, [remotes.fetch(remotes.own, run.branch)])  # by a force-push
    merged = filter(None, (run.merged_commit, target, *lost))
    return count_beyond(repository, f"refs/heads/{run.branch}", merged, with_merges=False) > 0


def _open(run: Run, repository: Repository) -> dict[str, Any]:
    """Open a pull request, or find the one that the branch has. Returns the columns that record it."""
    remotes = ProjectRemotes(run.project)
    target = standing.target_of(run, remotes)
    gh = gh_for_target(run.project, target, _tag(run))
    fork = repository_at(repository, remotes.own, for_pushing=True)
    text = describe(run, repository)
    flags = [f"--head={fork.owner}:{run.branch}" if fork else f"--head={run.branch}", f"--title={text.title}"]
    if target:
        flags.append(f"--base={_base(remotes, target)}")
    try:
        urls = re.findall(
            r"https?://\S+", gh("pr", "create", *flags, *gh.repo_flag, "--body-file", "-", stdin=text.body)
        )
    except ForgeError:
        urls = _find_open(gh, run.branch, fork.owner if fork else "")
        if not urls:
            raise
    if not urls:
        raise UnreadableAnswerError("`gh pr create` printed no address.")
    return {
        "pull_request": urls[-1],
        "pull_request_state": PullRequestState.OPEN,
        "pull_request_text": text._asdict(),
        "pull_request_checks": [],
        "pull_request_review": "",
        "forge_problem": "",
    }


def _base(remotes: ProjectRemotes, target: str) -> str:
    name, branch = remotes.locate(target)
    branches = remotes.branches(name)
    if branch not in branches and pushing.has_the_project(branches):
        raise PawlError(f"the work is for the branch {branch}, which the remote lacks. Push that, then deliver again.")
    return branch


def _find_open(gh: Gh, branch: str, owner: str) -> list[str]:
    """The branch's pull request, which a person may have opened, or a server that died before it could note that."""
    flags = [f"--head={branch}", "--state=open", "--json=url,headRepositoryOwner"]
    try:
        listed = gh.read(list[_Listed], "pr", "list", *gh.repo_flag, *flags)
    except ForgeError:
        return []
    return [each.url for each in listed if not owner or (each.owner and each.owner.login.lower() == owner.lower())]


def _update(run: Run, repository: Repository) -> dict[str, Any]:
    """Bring Pawl's part of the text up to date. Returns the columns that record it."""
    new = describe(run, repository)
    written = PullRequestText(**run.pull_request_text) if run.pull_request_text else None
    if new == written:
        return {}
    pull_request = _opened(run)
    try:
        found = pull_request.view()
    except UnreadableAnswerError:
        pull_request.edit(*new)
    else:
        pull_request.edit(*rewritten(PullRequestText(found.title, found.body), written, new))
    return {"pull_request_text": new._asdict()}


def _opened(run: Run) -> OpenedPullRequest:
    return OpenedPullRequest(Path(run.project.path), run.pull_request, _tag(run))


def _tag(run: Run) -> str:
    return f"{pawl_home()}:{run.get_absolute_url()}"
