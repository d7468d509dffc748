"""How far a branch has drifted from its target, and from its remote."""

from collections.abc import Iterable

from runs.files.scratch import scratch_folder
from runs.git.merge import carry
from runs.git.private import private_git
from runs.git.repository import Repository


def count_beyond(repository: Repository, commit: str, others: Iterable[str], *, with_merges: bool = True) -> int:
    """How many commits `commit` holds that none of the others does. One that the repository lacks holds none."""
    excluded = "".join(f"^{other}\n" for other in others)
    options = ["--count"] if with_merges else ["--count", "--no-merges"]
    return int(repository.git("rev-list", *options, commit, "--ignore-missing", "--stdin", stdin=excluded or "\n"))


def holds(repository: Repository, tip: str, commit: str) -> bool:
    """Whether the commit is in the tip's history."""
    return repository.git("merge-base", tip, commit, may_be_absent=True) == commit


def conflicts_between(repository: Repository, tip: str, other: str) -> list[str]:
    """The paths that would conflict if `other` were merged."""
    with scratch_folder() as folder:
        _, conflicts = carry(private_git(repository, folder / "git", folder).without_fsync(), other, tip)
    return conflicts
