"""The target: the branch that a run's work starts from and returns to."""

import re
from contextlib import suppress
from typing import NamedTuple

from runs.errors import ConfigError, PawlError
from runs.files.text import join_truncated
from runs.git import remote
from runs.git.command import Git, GitError
from runs.git.real_merges import newest_shared
from runs.git.repository import Repository


class TargetPlace(NamedTuple):
    remote: str | None  # None if the repository has no remote
    branch: str


def locate(repository: Repository, target: str, remote_name: str = "") -> TargetPlace:
    """Where a target is. `upstream/main` names its remote; `main` is on the project's, which is `remote_name`."""
    first, _, rest = target.partition("/")
    if rest and first in repository.remotes:
        return TargetPlace(first, rest)
    return TargetPlace(_remote_for(repository, target, remote_name), target)


def implied_target(repository: Repository, base: str = "HEAD") -> str:
    """The target of work that names none: the branch that it starts from. Empty if `base` is no branch."""
    arguments = ("--verify", "--quiet", "--symbolic-full-name", "--end-of-options", base)
    ref = repository.git("rev-parse", *arguments, may_be_absent=True)
    found = re.fullmatch(r"refs/(?:heads|remotes)/(.+)", ref)
    return found[1] if found else ""


def default_branch(repository: Repository, remote_name: str = "") -> str:
    """The remote's default branch; or with no remote, the one that is checked out. It may call the remote."""
    name = _remote_for(repository, "", remote_name)
    if name is None:
        return implied_target(repository)
    if known := repository.remote_heads.get(f"refs/remotes/{name}/HEAD"):
        return known.removeprefix(f"refs/remotes/{name}/")
    found = re.match(r"ref: refs/heads/(.+)\tHEAD", repository.git("ls-remote", "--symref", "--", name, "HEAD"))
    return found[1] if found else implied_target(repository)


def fetch_target(
    repository: Repository, target: str, source: object, remote_name: str = "", *, key: str = "target"
) -> str:
    """The branch's commit on the remote, fetched; or its commit here, if there is no remote. No ref is moved.

    `source` is the file that names the target, under `key`.
    `remote_name` is the project's remote, where that is known.
    """
    name, target = locate(repository, target, remote_name)
    if name is None:
        if commit := repository.tip(target):
            return commit
        raise ConfigError(f"{repository.root} has no branch {target!r}. Name one that it has.", key, source=source)
    shown = "the remote" if "@" in name else f"the remote {name}"  # a URL may hold a password
    try:
        branches = remote_branches(repository, name)
        if target in branches:
            remote.fetch(repository, name, [branches[target]])
            return branches[target]
    except GitError as error:
        message = f"{target!r} can't be fetched from {shown}. Correct that, or remove {key} to start from HEAD. {error}"
        raise ConfigError(message, key, source=source) from None
    message = f"{shown} has no branch {target!r}. Push it, or name one that it has ({join_truncated(list(branches))})."
    raise ConfigError(message, key, source=source)


def known_tips(repository: Repository, target: str) -> list[str]:
    """Each commit that the target is known to be at: here, as last fetched, and on the remote if that answers."""
    tips: list[str | None] = []
    with suppress(PawlError):
        target = target or default_branch(repository)
        branch = locate(repository, target).branch
        tips += [
            repository.tip(branch),
            *(repository.resolve(f"refs/remotes/{name}/{branch}") for name in repository.remotes),
        ]
        tips.append(fetch_target(repository, target, "The target"))
    return list(dict.fromkeys(filter(None, tips)))


def merged_by_hand(repository: Repository, git: Git, target: str, tip: str, commit: str, wanted: str = "") -> list[str]:
    """The commits of the target that work from outside has merged, and `wanted` if it holds that.

    Work that was committed on the target itself has merged nothing: all of it is its author's change.
    """
    history = [line.split() for line in git("rev-list", "--parents", commit, f"^{tip}").splitlines()]
    commits = [line[0] for line in history]
    merged = [wanted] if wanted in commits else []
    if any(len(line) > 2 for line in history):
        merged += [each for each in newest_shared(git, tip, commits, known_tips(repository, target)) if each != commit]
    return merged


def _remote_for(repository: Repository, target: str, preferred: str) -> str | None:
    """The project's remote; or else `origin`, the one that the branch follows, or the first that there is."""
    if preferred and remote.url_of(repository, preferred):
        return preferred
    names = repository.git("remote").splitlines()
    followed = repository.git("config", "--get", f"branch.{target}.remote", may_be_absent=True)
    return next((name for name in ("origin", followed, *names) if name in names), None)


def remote_branches(repository: Repository, name: str) -> dict[str, str]:
    """The commit of each of the remote's branches."""
    lines = repository.git("ls-remote", "--heads", "--", name).splitlines()
    return {ref.removeprefix("refs/heads/"): commit for commit, ref in (line.split("\t") for line in lines)}
