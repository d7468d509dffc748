"""Commits travelling between machines, through a git remote. Nothing here forces a branch."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from runs.errors import PawlError
from runs.files import lock
from runs.files.remove import remove
from runs.git import lfs
from runs.git.command import Git, GitError
from runs.git.repository import Repository
from runs.home import pawl_home, short_name

_QUIETLY = ("--quiet", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no")
_FETCH = ("fetch", "--quiet", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
_BRANCHES_AND_TAGS = ("+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*")


def url_of(repository: Repository, remote: str) -> str | None:
    """`remote` is a name or a URL. A relative path is made whole, so that it means the same in a clone."""
    url = repository.git("ls-remote", "--get-url", "--", remote)
    if url == remote and not any(sign in url for sign in "/:"):
        return None
    return str((repository.root / url).resolve()) if ":" not in url else url


def clone(url: str, name: str = "") -> Repository:
    """This machine's own clone, made the first time."""
    return clone_into(clone_path(url, name), url)


def clone_into(path: Path, url: str) -> Repository:
    """The clone at `path`, which is made if it isn't there."""
    path.parent.mkdir(parents=True, exist_ok=True)
    held = lock.acquire(path.with_suffix(".lock"), patience=3600)
    if not held:
        raise PawlError(f"{path}: another process has been cloning here for an hour. End it, then try again.")
    with held:
        if not path.exists():
            remove(unfinished := path.with_suffix(".tmp"))
            options = ("--quiet", "--no-checkout", "--no-local", "--origin=origin")
            Git.at(path.parent)("clone", *options, "--", url, str(unfinished))
            unfinished.rename(path)
    return Repository(path)


def clone_path(url: str, name: str = "") -> Path:
    return pawl_home() / "clones" / f"{short_name(url)}{name}"


def clones() -> list[Path]:
    return [path.parent for path in pawl_home().glob("clones/*/.git") if not path.parent.suffix]


def fetch(repository: Repository, url: str, commits: Iterable[str]) -> None:
    """Get the commits that the repository lacks, with their LFS objects. No ref of the user's moves."""
    missing = [commit for commit in commits if not repository.resolve(commit)]
    if not missing:
        return
    if not (repository.is_pawls_own and _fetch_with_refs(repository, url, missing)):
        repository.git(*_FETCH, "--no-tags", "--", url, *missing)  # by id, which takes no ref and so no lock
    if lfs.has_objects(repository):
        with suppress(GitError):  # a checkout that needs them tries again, and says what is wrong
            lfs.download(repository, url, missing)


def _fetch_with_refs(repository: Repository, url: str, commits: Sequence[str]) -> bool:
    """Also bring `origin/main` and the like up to date, as nobody else does. False if another fetch is in the way."""
    try:
        repository.git(*_FETCH, "--prune", "--", url, *_BRANCHES_AND_TAGS, *commits)
    except GitError:
        return False
    return True


def push(repository: Repository, url: str, commit: str, ref: str) -> None:
    """LFS objects go first, so that the remote never has a commit that can't be checked out."""
    lfs.upload(repository, url, commit, ref)
    repository.git("push", *_QUIETLY, "--", url, f"{commit}:{ref}")


def require_pushable(repository: Repository, url: str, commit: str, ref: str) -> None:
    """Raise unless the remote is there and lets this machine push. Nothing is sent."""
    repository.git("push", *_QUIETLY, "--dry-run", "--", url, f"{commit}:{ref}")


def refs_under(repository: Repository, url: str, folder: str) -> dict[str, str]:
    """The commit of each of the remote's refs in this folder."""
    listed = repository.git("ls-remote", "--refs", "--", url, f"{folder}/*").split()
    return dict(zip(listed[1::2], listed[::2], strict=True))


def unpin(repository: Repository, url: str, folders: Sequence[str]) -> int:
    """Delete the remote's refs in these folders under refs/pawl/, and say how many."""
    doomed = [ref for ref in refs_under(repository, url, "refs/pawl") if ref.startswith(tuple(folders))]
    for start in range(0, len(doomed), 500):
        repository.git("push", *_QUIETLY, "--delete", "--", url, *doomed[start : start + 500])
    return len(doomed)
