"""Pushing a run's branch: never by force, and with nobody's private commits unless a person has said so."""

from collections.abc import Iterable
from enum import IntEnum

from control.captain.new_mission import CheckedMission
from control.delivery import experiment_merges, mission_merges, rewritten
from control.delivery.project_remotes import ProjectRemotes
from control.delivery.standing import Run, target_of
from control.models import Experiment, Mission
from control.models.cards import ABANDONED
from runs.errors import ConflictError, PawlError
from runs.experiment.results.credit import kept_changes
from runs.files.text import join_truncated
from runs.git import remote
from runs.git.command import GitError
from runs.git.divergence import holds
from runs.git.rewrites import beyond
from runs.git.unpublished import others_unpublished
from runs.home import FLAVORS

_MOST_SHOWN = 20
_RACES = 3  # with somebody who pushes at the same moment


class PushLeave(IntEnum):
    """Which commits may be pushed, of those that are neither Pawl's nor on the remote."""

    NONE = 0  # nobody has asked for this push
    ON_THE_BRANCH = 1  # those that people have put on the run's branch
    ALL = 2  # also those that the run began on


class PrivateCommitsError(ConflictError):
    def __init__(self, branch: str, commits: dict[str, str]) -> None:
        self.commits = _listed(commits)[:_MOST_SHOWN]
        super().__init__(
            f"{branch} is not pushed, since it holds {_private_words(commits)}. "
            f"To publish all the same: pawl deliver {branch.partition('/')[2]} --include-private"
        )


class StillMergingError(ConflictError):
    """Others' commits on the remote's branch are being taken in, and the push follows that."""


def push(run: Run, leave: PushLeave) -> str:
    """Push the branch, first taking in what others have pushed to it. Returns the commit."""
    for _ in range(_RACES):
        remotes = ProjectRemotes(run.project)
        name = require_remote(remotes, run)
        theirs = remotes.fetch(name, run.branch)
        if theirs:
            run.note_remote_tip(theirs)
        _require_no_private_commits(run, remotes, leave)
        if not rewritten.follow(run, remotes, _tip(run, remotes), theirs, _remotes_branch(run)):
            raise StillMergingError(f"{run.branch} is pushed once its new work is on top of what the remote has now.")
        if theirs and not holds(remotes.repository, _tip(run, remotes), theirs):
            _take_in(run, theirs)
        tip = _tip(run, remotes)
        if rewritten.find(run, remotes, tip, theirs):  # work has landed meanwhile, on the old commits
            continue
        try:
            if tip != theirs:
                remote.push(remotes.repository, name, tip, f"refs/heads/{run.branch}")
        except GitError:
            if ProjectRemotes(run.project).branches(name).get(run.branch, "") == theirs:
                raise
        else:
            run.note_remote_tip(tip, set(run.remote_tips) - beyond(remotes.repository, run.remote_tips, [tip]))
            return tip
    raise ConflictError(f"{run.branch} keeps moving on the remote. Try again once others have stopped pushing to it.")


def require_public_start(checked: CheckedMission) -> None:
    """Refuse a fleet's mission whose branch, which is pushed at once, would publish commits that nobody has named."""
    if not checked.remote or "base" in checked.definition.model_fields_set:
        return
    published = published_commits(ProjectRemotes(checked.project), checked.target)
    if published is not None and (private := others_unpublished(checked.repository, checked.base, published)):
        raise ConflictError(
            f"{checked.repository.root}: workers get the mission's branch through the remote, and it would hold "
            f'{_private_words(private)}. Set target to start without them, or base = "HEAD" to publish them.'
        )


def require_remote(remotes: ProjectRemotes, run: Run) -> str:
    if remotes.own is None:
        name = run.project.remote
        raise PawlError(f"{remotes.repository.root}: it has no remote {name!r}. Add one with `git remote add`.")
    return remotes.own


def remote_words(run: Run) -> str:
    """An address may hold a password."""
    return run.project.remote if "@" not in run.project.remote else "the remote"


def published_commits(remotes: ProjectRemotes, target: str) -> list[str] | None:
    """Commits whose history is known to be on a remote. None if the remote is yet to be given any of the project."""
    if target:
        remotes.fetch(*remotes.locate(target))
    if not has_the_project(remotes.branches(remotes.own)):
        return None
    folders = {f"refs/remotes/{name}" for name in (remotes.own, remotes.locate(target).remote)}
    fetched_before = remotes.repository.git("for-each-ref", "--format=%(objectname)", *folders).split()
    return [*remotes.heard_of(), *fetched_before]


def has_the_project(branches: Iterable[str]) -> bool:
    """Whether a remote has any branch but Pawl's."""
    return any(branch.partition("/")[0] not in FLAVORS for branch in branches)


def _listed(commits: dict[str, str]) -> list[str]:
    return [f"{commit[:10]} {subject[:100]}" for commit, subject in commits.items()]


def _private_words(commits: dict[str, str]) -> str:
    count = "1 commit that is" if len(commits) == 1 else f"{len(commits)} commits that are"
    return f"{count} neither Pawl's nor on the remote: {join_truncated(_listed(commits))}"


def _tip(run: Run, remotes: ProjectRemotes) -> str:
    if tip := remotes.repository.tip(run.branch):
        return tip
    raise ConflictError(f"{run.branch} has just been deleted, so there is nothing to deliver.")


def _remotes_branch(run: Run) -> str:
    return f"{remote_words(run)}/{run.branch}" if remote_words(run) == run.project.remote else run.branch


def _take_in(run: Run, commit: str) -> None:
    name = _remotes_branch(run)
    if isinstance(run, Mission):
        is_in = mission_merges.bring_in(run, commit, name)
        if not is_in and (card := run.cards.filter(merges=commit, replays="", state__in=ABANDONED).last()):
            raise ConflictError(f"Others have pushed to {name}, and the card {card.key} is {card.state}. Retry it.")
    else:
        is_in = experiment_merges.bring_in(run, commit, name)
    if not is_in:
        raise StillMergingError(f"Others have pushed to {run.branch}. It is pushed once their commits are merged in.")


def _require_no_private_commits(run: Run, remotes: ProjectRemotes, leave: PushLeave) -> None:
    """A person's leave is stored, so that it still holds for the pushes that follow unasked."""
    repository = remotes.repository
    tip = _tip(run, remotes)
    published = published_commits(remotes, target_of(run, remotes))
    if published is not None and leave < PushLeave.ALL:
        doubted = run.base_commit if leave else tip
        private = others_unpublished(repository, doubted, [*published, *run.remote_tips, run.vouched_commit])
        for commit in _recorded_commits(run) if private else ():
            private.pop(commit, None)
        if private:
            raise PrivateCommitsError(run.branch, private)
    if leave:
        type(run).objects.filter(pk=run.pk).update(vouched_commit=tip)


def _recorded_commits(run: Run) -> list[str]:
    if isinstance(run, Experiment):
        return [change.commit or "" for change in kept_changes(run.folder)]
    return list(run.cards.values_list("commit", flat=True))
