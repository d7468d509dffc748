"""A mission's branch: in the project's repository and, in a fleet, on its remote too. Never called in a transaction."""

from contextlib import suppress
from pathlib import Path

from control.models import Mission
from control.models.deliverable import Deliverable
from runs.git import remote
from runs.git.command import Git, GitError, RemoteError
from runs.git.divergence import holds
from runs.git.repository import Repository
from runs.git.rewrites import Rewrite, find_rewrite
from runs.home import pawl_home
from runs.process import descendants

_MOVER = "PAWL_MOVES_BRANCH"  # in the environment of each git that works on a mission's branch


class RemoteHasOthersError(GitError):
    """The remote's branch has commits that a push would drop. They have been fetched."""

    def __init__(self, branch: str, ours: str, theirs: str) -> None:
        super().__init__(
            f"The remote's {branch} has commits of others (up to {theirs[:10]}), and Pawl never forces a push. "
            "Retry the card that merges them, or merge them yourself. Then resume."
        )
        self.ours = ours
        self.theirs = theirs


class RemoteRewrittenError(GitError):
    """A push would bring back commits that have been removed from the remote's branch."""


def repository_of(mission: Mission) -> Repository:
    return Repository(Path(mission.project.path))


def tip(mission: Mission) -> str:
    return _interruptible(mission).tip(mission.branch) or mission.tip


def is_pushed(mission: Mission, commit: str) -> bool:
    """Whether the remote's branch is at the commit."""
    return bool(mission.remote) and _pushed_tip(mission) == commit


def pin(mission: Mission, commit: str) -> None:
    """Give a commit of others a ref of Pawl's, so that git keeps it and each worker can fetch it."""
    repository = repository_of(mission)
    ref = f"refs/pawl/missions/{mission.pk}/merges-{commit}"
    repository.git("update-ref", "--no-deref", ref, commit)
    if mission.remote:
        remote.push(repository, mission.remote, commit, ref)


def move(mission: Mission, commit: str) -> None:
    """Move the branch from `mission.tip` to the commit, by compare and swap. Safe to repeat."""
    repository = _interruptible(mission)
    repository.require_not_checked_out(mission.branch)
    if mission.remote:
        remote.fetch(repository, mission.remote, [commit])
        if rewrite_for(mission, commit):
            raise RemoteRewrittenError(f"{mission.branch} was rewritten on the remote.")
        _push(mission, repository, commit)
    move_here(mission, commit)


def rewrite_for(mission: Mission, commit: str) -> Rewrite | None:
    """What must come off the commit before it is pushed, if the remote's branch has lost any of its history."""
    owner = mission.mends or mission
    former = [*owner.remote_tips, *mission.remote_tips]
    if not former:
        return None
    repository = _interruptible(mission)
    theirs = _pushed_tip(mission) or last_before_deletion(owner, repository, mission.remote)
    if not theirs:
        return None
    remote.fetch(repository, mission.remote, [theirs])
    return find_rewrite(repository, commit, former, theirs, owner.shared_target)


def last_before_deletion(run: Deliverable, repository: Repository, url: str) -> str:
    """Where a branch that the remote lacks last was, if that is known. It may have been rewritten before it went."""
    known = list(filter(None, [run.merged_head, *run.remote_tips[-1:]]))
    with suppress(GitError):
        remote.fetch(repository, url, known[:1])
    return next(filter(repository.resolve, known), "")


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


def _push(mission: Mission, repository: Repository, commit: str) -> None:
    """Have the remote's branch hold the commit. If git refuses, a look at the remote tells why."""
    try:
        remote.push(repository, mission.remote, commit, f"refs/heads/{mission.branch}")
    except RemoteError:
        raise
    except GitError:
        theirs = _pushed_tip(mission)
        if theirs is None:
            raise
        remote.fetch(repository, mission.remote, [theirs])
        if holds(repository, theirs, commit):  # an earlier try got through, and somebody has built on it
            return
        if holds(repository, commit, theirs):
            raise
        raise RemoteHasOthersError(mission.branch, commit, theirs) from None


def _pushed_tip(mission: Mission) -> str | None:
    ref = f"refs/heads/{mission.branch}"
    return remote.refs_under(_interruptible(mission), mission.remote, ref.rpartition("/")[0]).get(ref)


def _interruptible(mission: Mission) -> Repository:
    repository = repository_of(mission)
    repository.git = Git.at(repository.root, {_MOVER: _tag(mission)})
    return repository


def _tag(mission: Mission) -> str:
    return f"{pawl_home()}:{mission.pk}"
