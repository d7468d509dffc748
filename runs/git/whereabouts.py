"""Finding commits again on a branch that may have been rebased, squashed or cut short."""

from runs.files.scratch import scratch_folder
from runs.git.history import commits_between, commits_named
from runs.git.private import private_git
from runs.git.repository import Repository
from runs.git.undoing import undo


def whereabouts(repository: Repository, commits: list[str], base: str, tip: str, target: str = "") -> dict[str, str]:
    """For each of the commits whose change the branch still brings to the target, its commit there.

    One that was made anew is told by its content, and found by its trailers. A squashed one keeps its old id.
    """
    history = commits_between(repository, base, tip)
    found = {commit.id: commit.id for commit in history if commit.id in commits}
    if len(found) == len(set(commits)):
        return found
    twins = {commit.trailers: commit.id for commit in history if commit.trailers}
    fork = repository.git("merge-base", tip, target, may_be_absent=True) if target else ""
    tree, before = repository.git("rev-parse", f"{tip}^{{tree}}", f"{fork or base}^{{tree}}").split()
    with scratch_folder() as scratch:
        git = private_git(repository, scratch / "git", scratch)
        named = {commit.id: commit for commit in commits_named(repository, commits)}
        newest_first = git("rev-list", "--ignore-missing", "--date-order", *named, f"^{base}").split()
        for commit in (named[each] for each in newest_first if each in named):
            here, there = undo(git, commit, tree), undo(git, commit, before)
            stands = here.tree != tree or (here.conflicts and commit.trailers in twins)
            if stands and there.tree == before:
                found.setdefault(commit.id, twins.get(commit.trailers, commit.id))
            tree, before = here.tree, there.tree
    return found
