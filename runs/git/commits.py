"""Making the commits that reach a branch, with the project's author and signature."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Annotated

from pydantic import AfterValidator

from runs.errors import ConfigError
from runs.git.command import Git, GitError
from runs.git.repository import Repository
from runs.toml_schema import Table, Text

_PERSON = re.compile(r"([^<>\n]*\w[^<>\n]*?) *<([^<>\s@]+@[^<>\s@]+)>")


def _person(text: str) -> str:
    if text.strip() and not _PERSON.fullmatch(text.strip()):
        raise ValueError(f'{text!r} is not a name and an address. Write it as "Ada Lovelace <ada@example.com>"')
    return text.strip()


class CommitSettings(Table):
    """`[commits]`."""

    author: Annotated[Text, AfterValidator(_person)] = ""
    sign: bool = False


def make_commit(
    repository: Repository,
    settings: CommitSettings,
    tree: str,
    parents: Sequence[str],
    message: str,
    warn: Callable[[str], None],
    author_of: str = "",
) -> str:
    """Make a commit, and move no branch. One that can't be signed is made unsigned, so that no work is lost.

    `author_of` is a commit whose author and date it keeps.
    """
    git = _git_for(repository, settings)
    if author_of:
        author = git("rev-list", "-1", "--no-commit-header", "--format=%an%x00%ae%x00%aI", author_of).split("\0")
        names = ("GIT_AUTHOR_NAME", "GIT_AUTHOR_EMAIL", "GIT_AUTHOR_DATE")
        git = replace(git, env={**git.env, **dict(zip(names, author, strict=True))})
    links = [word for parent in dict.fromkeys(parents) for word in ("-p", parent)]
    text = message.rstrip() + "\n"
    if settings.sign:
        try:
            return git("commit-tree", "--gpg-sign", *links, tree, stdin=text)
        except GitError as error:
            warn(f"A commit can't be signed, so it is kept unsigned. Correct git's signing key. {error}")
    return git("commit-tree", "--no-gpg-sign", *links, tree, stdin=text)


def require_signing(repository: Repository, settings: CommitSettings, source: object) -> None:
    """Sign a trial commit, if commits are to be signed. `source` is the file that asks for that."""
    if not settings.sign:
        return
    git = _git_for(repository, settings).without_fsync()
    try:
        git("commit-tree", "--gpg-sign", "-m", "A trial of the signing key", git("mktree"))
    except GitError as error:
        message = (
            "git can't sign a commit on this machine. Set user.signingKey (and gpg.format, for an SSH key) in git's "
            f"config, to a key that asks for no passphrase or that an agent holds; or remove sign. {error}"
        )
        raise ConfigError(message, "commits.sign", source=source) from None


def _git_for(repository: Repository, settings: CommitSettings) -> Git:
    """Git with the user's config, which names the key. A forge holds a signature against the committer's address."""
    people = {}
    if author := _PERSON.fullmatch(settings.author):
        people = dict.fromkeys(("AUTHOR", "COMMITTER"), (author[1], author[2]))
    elif settings.sign and {"user.name", "user.email"} <= repository.config.keys():
        people = {"COMMITTER": (repository.config["user.name"], repository.config["user.email"])}
    env: dict[str, str] = {}
    for role, (name, address) in people.items():
        env |= {f"GIT_{role}_NAME": name, f"GIT_{role}_EMAIL": address}
    return Git.at(repository.root, env, {"i18n.commitEncoding": "UTF-8"})
