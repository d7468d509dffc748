"""A branch whose copy on the remote has been rewritten: what it must lose, and what is new since."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from runs.errors import ConflictError
from runs.files.scratch import scratch_folder
from runs.files.text import join_truncated
from runs.git.commits import CommitSettings, make_commit
from runs.git.divergence import holds
from runs.git.merge import between
from runs.git.private import private_git
from runs.git.replay import replay
from runs.git.repository import Repository


@dataclass(frozen=True)
class Rewrite:
    """What takes the removed commits off a branch: the work after `since` goes on top of `onto`."""

    onto: str
    since: str
    tip: str
    is_tangled: bool = False  # the new work merges a removed commit, so a replay would bring that back

    @property
    def has_new_work(self) -> bool:
        return self.since != self.tip

    def refusal(self, branch: str, cause: str) -> str:
        how = "--interactive " if self.is_tangled else ""
        task = "drop the commits that were removed" if self.is_tangled else "mend what conflicts or fails"
        return (
            f"{branch} was rewritten on the remote, and a push would bring back what was removed, so nothing is "
            f"pushed. To put only the new work on top of theirs, run `git rebase {how}--onto {self.onto[:12]} "
            f"{self.since[:12]} {branch}`, {task}, switch back, and try again. Pawl can't do that itself: {cause}"
        )


def find_rewrite(repository: Repository, tip: str, former: list[str], onto: str, target: str = "") -> Rewrite | None:
    """None unless `tip` holds a commit that the remote's branch had at a `former` tip, and that `onto` lacks.

    The target's commits never count as removed.
    """
    if set(former) <= {onto}:
        return None
    removed = beyond(repository, former, [onto, target])
    if not removed or removed.isdisjoint(beyond(repository, [tip], [onto, target])):
        return None
    listed = _walk(repository, [tip], [*former, onto, target], "--first-parent", "--parents")
    new = [line.split() for line in listed]
    merged = [parent for commits in new for parent in commits[2:]]
    is_tangled = not removed.isdisjoint(beyond(repository, merged, [onto, target]))
    return Rewrite(onto, new[-1][:2][-1] if new else tip, tip, is_tangled)


def replay_new_work(
    repository: Repository, rewrite: Rewrite, settings: CommitSettings, warn: Callable[[str], None]
) -> str:
    """Make each new commit again on top of `onto`, and return the last. Raises ConflictError, with the paths.

    Each keeps its message, its author and what it merges. One that would change nothing is left out.
    """
    made = rewrite.onto
    listed = _walk(repository, [rewrite.tip], [rewrite.since], "--first-parent", "--parents", "--reverse")
    with scratch_folder() as scratch:
        git = private_git(repository, scratch / "git", scratch)
        for commit, parent, *merged in map(str.split, listed):
            change, conflicts = replay(git, between(git, parent, f"{commit}^{{tree}}"), made)
            if conflicts:
                raise ConflictError(f"the new work conflicts in {join_truncated(conflicts, 20)}.")
            if change.paths:
                parents = [made, *(other for other in merged if not holds(repository, made, other))]
                message = git("rev-list", "-1", "--no-commit-header", "--format=%B", commit)
                made = make_commit(repository, settings, change.tree, parents, message, warn, author_of=commit)
    return made


def beyond(repository: Repository, tips: Iterable[str], others: Iterable[str]) -> set[str]:
    """The commits that the tips hold and the others don't. One that the repository lacks holds none."""
    return set(_walk(repository, tips, others))


def _walk(repository: Repository, tips: Iterable[str], others: Iterable[str], *options: str) -> list[str]:
    lines = [f"{tip}\n" for tip in tips if tip]
    if not lines:
        return []
    lines += [f"^{other}\n" for other in others if other]
    return repository.git("rev-list", "--ignore-missing", *options, "--stdin", stdin="".join(lines)).splitlines()
