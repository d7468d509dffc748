"""Git LFS objects, which travel apart from the commits that name them."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from runs.git.command import GitError
from runs.git.repository import Repository


def has_objects(repository: Repository) -> bool:
    return any(Path(repository.content_settings["lfs.storage"]).glob("objects/*"))


def upload(repository: Repository, url: str, commit: str, ref: str) -> None:
    """Do what git-lfs's `pre-push` hook does, since Pawl's git runs no hooks."""
    if not has_objects(repository):
        return
    if not shutil.which("git-lfs"):
        if repository.git("grep", "-l", "filter=lfs", commit, "--", ":(glob)**/.gitattributes", may_be_absent=True):
            raise GitError(f"{repository.root}: its Git LFS files can't be pushed without git-lfs. Install that.")
        return
    updates = "".join(f"{commit} {commit} {ref} {start}\n" for start in _starts(repository, url, commit))
    try:
        repository.git("lfs", "pre-push", repository.remote_name(url), url, stdin=updates)
    except GitError as error:
        raise GitError(
            f"{repository.root}: its Git LFS files can't be pushed, so the commit isn't either. "
            f"Make `git lfs push` work here without a prompt. The cause: {error}"
        ) from None


def _starts(repository: Repository, url: str, commit: str) -> list[str]:
    """Where the commit's history leaves what the remote has. Empty if it has all of it.

    Left to itself, git-lfs knows only of branches, and would want the objects of commits under refs/pawl/ again.
    """
    theirs = "".join(f"^{tip}\n" for tip in repository.git("ls-remote", "--", url).split()[::2])
    # `--missing` keeps a partial clone from fetching each of theirs that it lacks.
    walk = ("rev-list", "--boundary", "--ignore-missing", "--missing=allow-any", "--stdin")
    commits = repository.git(*walk, stdin=f"{commit}\n{theirs}").split()
    shared = [each.removeprefix("-") for each in commits if each.startswith("-")]
    return shared or (["0" * len(commit)] if commits else [])


def download(repository: Repository, url: str, commits: Sequence[str]) -> None:
    """Fetch the objects that a checkout of these commits needs."""
    if not shutil.which("git-lfs"):
        raise GitError(f"{repository.root}: its Git LFS files can't be checked out without git-lfs. Install that.")
    git = repository.git.with_settings({"lfs.fetchrecentalways": "false"})
    try:
        git("lfs", "fetch", "--", repository.remote_name(url), *commits)
    except GitError as error:
        raise GitError(
            f"{repository.root}: some of its Git LFS files can't be fetched. Run `git lfs push --all origin` in a "
            f"clone that has them, and make `git lfs fetch` work here without a prompt. The cause: {error}"
        ) from None


def is_cause_of(error: Exception) -> bool:
    return "smudge filter lfs failed" in str(error) or "git-lfs filter-process" in str(error)
