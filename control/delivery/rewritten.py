"""Following a remote's branch that has been rewritten, so that what was removed from it is never pushed back."""

from contextlib import suppress

from control.delivery import experiment_merges, mission_merges
from control.delivery.project_remotes import ProjectRemotes
from control.delivery.standing import Run, target_of
from control.models import Mission
from control.models.deliverable import PullRequestState
from runs.errors import ConflictError, PawlError
from runs.git import remote
from runs.git.merged import is_merged
from runs.git.rewrites import Rewrite, find_rewrite


def follow(run: Run, remotes: ProjectRemotes, tip: str, theirs: str, name: str) -> bool:
    """Take off the branch what the remote's has lost. False while that is under way. Raises if it can't be done.

    `theirs` is the commit of the remote's branch, whose `name` is given, and empty if there is no such branch.
    """
    rewrite = find(run, remotes, tip, theirs)
    if not theirs and (squash := _find_squash(run, remotes, tip)):
        with suppress(ConflictError):  # then the old commits go along
            return _replay(run, squash, target_of(run, remotes))
    if rewrite is None:
        return True
    if rewrite.has_new_work:
        try:
            return _replay(run, rewrite, name)
        except ConflictError as error:
            raise ConflictError(rewrite.refusal(run.branch, str(error))) from None
    if isinstance(run, Mission):
        return mission_merges.move_to(run, rewrite.onto, tip)
    remotes.repository.move(run.branch, rewrite.onto, expected=tip)
    return True


def find(run: Run, remotes: ProjectRemotes, tip: str, theirs: str) -> Rewrite | None:
    """A deleted branch isn't rewritten, but it may have been before it was deleted."""
    last = theirs or _last_of_a_deleted_branch(run, remotes)
    return find_rewrite(remotes.repository, tip, run.remote_tips, last, run.shared_target) if last else None


def _find_squash(run: Run, remotes: ProjectRemotes, tip: str) -> Rewrite | None:
    """What puts the work since a merged pull request on the target, if that has the old work in other commits."""
    repository = remotes.repository
    if run.pull_request_state != PullRequestState.MERGED or not (
        run.merged_commit and repository.resolve(run.merged_commit)
    ):
        return None
    target = remotes.target_commit(target_of(run, remotes))
    squash = find_rewrite(repository, tip, [*run.remote_tips, run.merged_commit], target)
    return squash if squash and squash.has_new_work and is_merged(repository, run.merged_commit, target) else None


def _replay(run: Run, rewrite: Rewrite, name: str) -> bool:
    if rewrite.is_tangled:
        raise ConflictError("the new work merges a commit that was removed.")
    if isinstance(run, Mission):
        return mission_merges.replay(run, rewrite, name)
    return experiment_merges.replay(run, rewrite, name)


def _last_of_a_deleted_branch(run: Run, remotes: ProjectRemotes) -> str:
    known = run.remote_tips[-1:]
    if run.pull_request_state == PullRequestState.MERGED and run.merged_commit and remotes.own:
        with suppress(PawlError):
            remote.fetch(remotes.repository, remotes.own, [run.merged_commit])
        known.insert(0, run.merged_commit)
    return next(filter(remotes.repository.resolve, known), "")
