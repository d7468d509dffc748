"""The user's repository. Pawl reads it, and writes nothing in it but objects and its own branches."""

import os
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from runs.errors import ConflictError, PawlError
from runs.git.command import Git, GitError
from runs.globs import Globs

TOOL_CACHES = (
    "__pycache__",
    "*.pyc",
    ".pytest_cache",
    ".mypy_cache",
    ".ruff_cache",
    ".hypothesis",
    ".tox",
    ".nox",
    ".eslintcache",
    ".DS_Store",
)


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.git = Git.at(root)

    @classmethod
    def containing(cls, path: Path) -> "Repository":
        if not path.is_dir():
            raise PawlError(f"{path}: no such folder. Give the path of a git repository on this machine.")
        try:
            return cls(Path(Git.at(path)("rev-parse", "--show-toplevel")).resolve())
        except GitError as error:
            if "not a git repository" not in str(error):
                raise
            raise PawlError(f"{path}: not a git repository. Go to one, or run `git init` and commit.") from None

    @cached_property
    def git_dir(self) -> Path:
        """The one that all of the repository's worktrees share."""
        return (self.root / self.git("rev-parse", "--git-common-dir")).resolve()

    @cached_property
    def object_format(self) -> str:
        return self.git("rev-parse", "--show-object-format")

    @cached_property
    def refs(self) -> str:
        """Branches and tags as they were when first asked for, in the format of `packed-refs`."""
        return self.git("for-each-ref", "--format=%(objectname) %(refname)", "refs/heads", "refs/tags") + "\n"

    @cached_property
    def content_settings(self) -> dict[str, str]:
        """The only part of the user's config that a checkout follows: ignore rules and filters."""
        wanted = r"^(filter\..*|core\.excludesfile|core\.attributesfile|lfs\.storage)$"
        entries = self.git.entries("config", "-z", "--get-regexp", wanted, may_be_absent=True)
        settings = {key: value if given else "true" for key, given, value in (e.partition("\n") for e in entries)}
        return settings | {"lfs.storage": str(self.git_dir / settings.get("lfs.storage", "lfs"))}

    def resolve(self, revision: str) -> str | None:
        name = f"{revision}^{{commit}}"
        return self.git("rev-parse", "--quiet", "--verify", "--end-of-options", name, may_be_absent=True) or None

    def head(self) -> str:
        if commit := self.resolve("HEAD"):
            return commit
        raise PawlError(f"{self.root}: the repository has no commit yet. Commit the code, then try again.")

    def tip(self, branch: str) -> str | None:
        return self.resolve(f"refs/heads/{branch}")

    def commits_missing_from(self, commit: str) -> int:
        return int(self.git("rev-list", "--count", "--ignore-missing", "HEAD", f"^{commit}"))

    def subject(self, commit: str) -> str:
        return self.git("cat-file", "commit", commit).partition("\n\n")[2].partition("\n")[0]

    def uncommitted(self, *, outside: Iterable[str]) -> list[str]:
        ignored = Globs([*outside, *(f"**/{name}" for name in TOOL_CACHES)])
        entries = self.git.entries("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        return [entry[3:] for entry in entries if not ignored.match(entry[3:])]

    def require_not_checked_out(self, branch: str) -> None:
        """Moving a branch under a work tree would show there as uncommitted changes that undo the move."""
        with suppress(OSError):  # reading the heads spares the usual case a process; a reftable's say `.invalid`
            heads = b"".join(
                path.read_bytes() for path in (self.git_dir / "HEAD", *self.git_dir.glob("worktrees/*/HEAD"))
            )
            if heads and not any(sign in heads for sign in (os.fsencode(branch), b".invalid")):
                return
        if where := self.git("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}").strip("\n"):
            raise ConflictError(
                f"{where}: the branch {branch} is checked out here, so Pawl won't move it. "
                "Switch to another branch (or run `git switch --detach`), then try again."
            )

    def move(self, branch: str, to: str, *, expected: str | None) -> None:
        """Compare and swap. `expected=None` creates the branch."""
        self.require_not_checked_out(branch)
        self.git("update-ref", "--no-deref", "-m", "pawl", f"refs/heads/{branch}", to, expected or "")
