"""Following a remote's branch that has been rewritten, so that what was removed from it is never pushed back."""

from contextlib import suppress

from control.delivery import experiment_merges, mission_merges
from control.delivery.project_remotes import ProjectRemotes
from control.delivery.standing import Run, target_of
from control.fleet import branches
from control.models import Mission
from runs.errors import ConflictError, PawlError
from runs.git.merged import is_merged
from runs.git.rewrites import Rewrite, find_rewrite


def follow(run: Run, remotes: ProjectRemotes, tip: str, theirs: str, name: str) -> bool:
    """Take off the branch what the remote's has lost. False while that is under way. Raises if it can't be done.

    `theirs` is the commit of the remote's branch, whose `name` is given, and empty if there is no such branch.
    """
    rewrite = find(run, remotes, tip, theirs)
    if not theirs and (squash := _find_squash(run, remotes, tip)):
        with suppress(PawlError):  # then the old commits go along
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
    """What must come off the tip before it is pushed, if the remote's branch has lost any of its history."""
    last = theirs or branches.last_before_deletion(run, remotes.repository, run.project.remote)
    return find_rewrite(remotes.repository, tip, run.remote_tips, last, run.shared_target) if last else None


def _find_squash(run: Run, remotes: ProjectRemotes, tip: str) -> Rewrite | None:
    """What puts the work since a merged pull request on the target, if that has the old work in other commits."""
    repository = remotes.repository
    if not run.merged_head or not repository.resolve(run.merged_head):
        return None
    target = remotes.target_commit(target_of(run, remotes))
    squash = find_rewrite(repository, tip, [*run.remote_tips, run.merged_head], target)
    return squash if squash and squash.has_new_work and is_merged(repository, run.merged_head, target) else None


def _replay(run: Run, rewrite: Rewrite, name: str) -> bool:
    if rewrite.is_tangled:
        raise ConflictError("the new work merges a commit that was removed.")
    if isinstance(run, Mission):
        return mission_merges.replay(run, rewrite, name)
    return experiment_merges.replay(run, rewrite, name)
