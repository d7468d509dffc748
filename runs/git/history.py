"""Reading the commits of a branch, and noticing that a branch has moved."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from runs.errors import PawlError
from runs.git.repository import Repository

_FORMAT = "--format=%H%x00%T%x00%P%x00%s%x00%(trailers:only,unfold)%x00"


class Commit(NamedTuple):
    id: str
    tree: str
    parent: str  # the first, or empty
    subject: str
    trailers: str = ""  # one a line


def commits_between(repository: Repository, base: str, tip: str) -> list[Commit]:
    """Those that `tip` has and `base` lacks, newest first."""
    return _listed(repository, [tip, f"^{base}"], "--topo-order")


def commits_named(repository: Repository, ids: Iterable[str]) -> list[Commit]:
    """Those of them that the repository has."""
    return _listed(repository, ids, "--no-walk")


def mainline(repository: Repository, since: str, tip: str, touching: Iterable[str] = ()) -> list[str]:
    """The commits that `tip` has and `since` lacks, along first parents and oldest first.

    With `touching`, only those that change one of these paths.
    """
    paths = [f":(literal){path}" for path in touching if "\n" not in path]
    lines = "".join(f"{line}\n" for line in (tip, f"^{since}", "--", *paths))
    return repository.git("rev-list", "--ignore-missing", "--first-parent", "--reverse", "--stdin", stdin=lines).split()


def branch_stamp(root: Path, branch: str) -> list[object]:
    """A value that differs whenever the branch has moved. It costs a few stats, and no process."""
    stamp: list[object] = []
    with suppress(PawlError, OSError):
        git_dir = _git_dir(root)
        for name in (f"refs/heads/{branch}", "packed-refs", "reftable/tables.list"):
            with suppress(OSError):
                about = (git_dir / name).stat()
                stamp.append((name, about.st_ino, about.st_mtime_ns))
    return stamp


def _listed(repository: Repository, revisions: Iterable[str], how: str) -> list[Commit]:
    # They come from files that people can edit, so anything but an id is left out.
    lines = "".join(f"{each}\n" for each in revisions if each.isascii() and each.removeprefix("^").isalnum())
    listed = repository.git("rev-list", "--ignore-missing", "--no-commit-header", _FORMAT, how, "--stdin", stdin=lines)
    entries = listed.split("\0")
    rows = zip(*(entries[column::5] for column in range(5)), strict=False)
    return [Commit(name.strip(), tree, parents.partition(" ")[0], *words) for name, tree, parents, *words in rows]


def _git_dir(root: Path) -> Path:
    return root / ".git" if not (root / ".git").is_file() else _shared_git_dir(root)


@lru_cache(maxsize=256)
def _shared_git_dir(root: Path) -> Path:
    """That of a linked worktree or a submodule, which only git can find."""
    return Repository(root).git_dir
