"""Whether a branch's work has been merged. It goes by content, so a squash or a rebase counts."""

from runs.files.scratch import scratch_folder
from runs.git.history import mainline
from runs.git.merge import between, carry
from runs.git.private import private_git
from runs.git.repository import Repository

_MOST_TRIED = 200  # each costs a merge, and a branch that was thrown away is never found


def is_merged(repository: Repository, work: str, tip: str) -> bool:
    """Whether the history of `tip` has taken in all of the commit `work`, whatever became of it later."""
    is_ancestor = not repository.git("rev-list", "--max-count=1", work, f"^{tip}")
    return is_ancestor or squashed_in(repository, work, tip) is not None


def squashed_in(repository: Repository, work: str, tip: str) -> str | None:
    """The first commit on the way to `tip` that lacks the commit `work`, and to which merging it would add nothing."""
    fork = repository.git("merge-base", work, tip, may_be_absent=True)
    paths = between(repository.git, fork, work).paths if fork else []
    if not paths:
        return None
    with scratch_folder() as scratch:
        git = private_git(repository, scratch / "git", scratch).without_fsync()  # runs no merge driver of the user's
        for commit in mainline(repository, work, tip, paths)[:_MOST_TRIED]:
            added, conflicts = carry(git, work, commit)
            if not (added.paths or conflicts):
                return commit
    return None
