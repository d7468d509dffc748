"""Commits travelling between machines, through a git remote. Nothing here forces a branch."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from runs.errors import PawlError
from runs.files import lock
from runs.files.remove import remove
from runs.git.command import Git
from runs.git.repository import Repository
from runs.home import pawl_home, short_name

_QUIETLY = ("--quiet", "--no-verify", "--no-follow-tags", "--no-signed")


def url_of(repository: Repository, remote: str) -> str | None:
    """`remote` is a name or a URL. A relative path is made whole, so that it means the same in a clone."""
    url = repository.git("ls-remote", "--get-url", "--", remote)
    if url == remote and not any(sign in url for sign in "/:"):
        return None
    return str((repository.root / url).resolve()) if ":" not in url else url


def clone(url: str, name: str = "") -> Repository:
    """This machine's own clone, made the first time."""
    path = clone_path(url, name)
    path.parent.mkdir(parents=True, exist_ok=True)
    held = lock.acquire(path.with_suffix(".lock"), patience=3600)
    if not held:
        raise PawlError(f"{path}: another process has been cloning here for an hour. End it, then try again.")
    with held:
        if not path.exists():
            remove(unfinished := path.with_suffix(".tmp"))
            Git.at(path.parent)("clone", "--quiet", "--no-checkout", "--no-local", "--", url, str(unfinished))
            unfinished.rename(path)
    return Repository(path)


def clone_path(url: str, name: str = "") -> Path:
    return pawl_home() / "clones" / f"{short_name(url)}{name}"


def clones() -> list[Path]:
    return [path.parent for path in pawl_home().glob("clones/*/.git") if not path.parent.suffix]


def fetch(repository: Repository, url: str, commits: Iterable[str]) -> None:
    """By their ids, which takes no ref and so no lock."""
    if missing := [commit for commit in commits if not repository.resolve(commit)]:
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules")
        repository.git("fetch", *options, "--", url, *missing)


def push(repository: Repository, url: str, commit: str, ref: str) -> None:
    repository.git("push", *_QUIETLY, "--", url, f"{commit}:{ref}")


def unpin(repository: Repository, url: str, folders: Sequence[str]) -> int:
    """Delete the remote's refs in these folders under refs/pawl/, and say how many."""
    listed = repository.git("ls-remote", "--refs", "--", url, "refs/pawl/*").split()[1::2]
    doomed = [ref for ref in listed if ref.startswith(tuple(folders))]
    for start in range(0, len(doomed), 500):
        repository.git("push", *_QUIETLY, "--delete", "--", url, *doomed[start : start + 500])
    return len(doomed)
