"""Partial clones, which have a commit without all of its trees and files."""

from runs.git.command import GitError
from runs.git.repository import Repository

_AS_GIT_DOES = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-auto-gc", "--recurse-submodules=no")


def fill(repository: Repository, commit: str) -> None:
    """Fetch all that a checkout of the commit needs, where git would ask for one folder at a time.

    That takes one fetch for the files. A clone without trees needs one before it, to learn which files there are.
    """
    if not repository.promisors:
        return
    asked: list[str] = []
    while missing := _missing(repository, commit):
        if missing == asked:
            raise GitError(_cannot_fetch(repository, "its remote doesn't have them"))
        _fetch(repository, missing)
        asked = missing


def _missing(repository: Repository, commit: str) -> list[str]:
    listed = repository.git("rev-list", "--objects", "--no-walk", "--missing=print", "--quiet", commit, "--")
    return [line.removeprefix("?") for line in listed.splitlines()]


def _fetch(repository: Repository, objects: list[str]) -> None:
    git = repository.git.with_settings({"fetch.negotiationAlgorithm": "noop"})  # to have a commit is not to have these
    failures = []
    for remote in repository.promisors:
        try:
            git("fetch", *_AS_GIT_DOES, "--filter=blob:none", "--stdin", "--", remote, stdin="\n".join(objects) + "\n")
        except GitError as error:
            failures.append(error)
        else:
            return
    raise GitError(_cannot_fetch(repository, str(failures[0])))


def _cannot_fetch(repository: Repository, cause: str) -> str:
    return (
        f"{repository.root}: this partial clone lacks files that a checkout needs, and they can't be fetched. "
        f"Make `git fetch` work there without a prompt, then try again. The cause: {cause}"
    )
