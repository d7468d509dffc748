"""The user's repository. Pawl reads it, and writes nothing in it but objects and its own branches."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from runs.errors import ConflictError, PawlError
from runs.git import urls
from runs.git.command import Git, GitError
from runs.git.line_endings import LineEndings, of_clone
from runs.globs import Globs
from runs.home import pawl_home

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
_ABOUT_CONTENT = re.compile(r"filter\..*|core\.(excludesfile|attributesfile)|lfs\.fetch(in|ex)clude")
# The files in which a work tree's git folder names the branches that a command has in hand.
_WORK_IN_HAND = {
    "rebase-merge/head-name": "rebase",
    "rebase-merge/update-refs": "rebase",
    "rebase-apply/head-name": "rebase",
    "BISECT_START": "bisect",
}
_LFS_FILTER = {
    "filter.lfs.clean": "git-lfs clean -- %f",
    "filter.lfs.smudge": "git-lfs smudge -- %f",
    "filter.lfs.process": "git-lfs filter-process",
}


class GitSetting(NamedTuple):
    scope: str  # such as `global` or `local`
    key: str
    value: str


class _Ref(NamedTuple):
    object: str
    name: str
    target: str  # of a symbolic ref
    mark: str  # `*` on the current branch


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

    @property
    def is_pawls_own(self) -> bool:
        """Whether Pawl made this clone, on a fleet's worker or for a submodule."""
        return self.root.parent in (pawl_home() / "clones", pawl_home() / "submodules")

    def object_folders(self) -> list[Path]:
        """Where its objects are: its own folder, those that it borrows from, and the LFS stores beside them."""
        folders = [(self.git_dir / "objects").resolve()]
        for folder in folders:
            with suppress(FileNotFoundError):
                lines = os.fsdecode((folder / "info/alternates").read_bytes()).splitlines()
                lenders = [(folder / line).resolve() for line in lines if not line.startswith("#")]
                folders += [lender for lender in lenders if lender not in folders]
        stores = [folder.parent / "lfs/objects" for folder in folders]
        return [folder for folder in dict.fromkeys([self.git_dir / "objects", *folders, *stores]) if folder.is_dir()]

    @cached_property
    def _refs(self) -> list[_Ref]:
        """Branches, remote-tracking branches and tags, as they were when first asked for."""
        columns = "--format=%(objectname)%00%(refname)%00%(symref)%00%(HEAD)"
        listed = self.git("for-each-ref", columns, "refs/heads", "refs/remotes", "refs/tags")
        return [_Ref(*line.split("\0")) for line in listed.split("\n") if line]

    @cached_property
    def refs(self) -> str:
        """Its refs, in the format of `packed-refs`."""
        return "".join(f"{ref.object} {ref.name}\n" for ref in self._refs if ref.name not in self.remote_heads)

    @cached_property
    def remote_heads(self) -> dict[str, str]:
        """Refs such as `refs/remotes/origin/HEAD`, each with the ref that it stands for."""
        return {ref.name: ref.target for ref in self._refs if ref.target and ref.name.startswith("refs/remotes/")}

    @cached_property
    def current_branch(self) -> str:
        """Empty if HEAD is detached."""
        return next((ref.name.removeprefix("refs/heads/") for ref in self._refs if ref.mark == "*"), "")

    @cached_property
    def settings(self) -> list[GitSetting]:
        """Every line of the user's git config, as it was when first asked for."""
        entries = self.git.entries("config", "-z", "--list", "--show-scope")
        lines = zip(entries[::2], (entry.partition("\n") for entry in entries[1::2]), strict=True)
        return [GitSetting(scope, key, value if given else "true") for scope, (key, given, value) in lines]

    @cached_property
    def config(self) -> dict[str, str]:
        """The last value of each key, which is the one that counts."""
        return {setting.key: setting.value for setting in self.settings}

    @cached_property
    def content_settings(self) -> dict[str, str]:
        """The part of the user's config that decides what files hold: ignore rules, filters and line endings."""
        settings = {key: value for key, value in self.config.items() if _ABOUT_CONTENT.fullmatch(key)}
        # Whatever this machine's setup, an LFS file is never left as a pointer, on which a score would mean nothing.
        lfs = {key: value.replace(" --skip", "") for key, value in settings.items() if key in _LFS_FILTER}
        storage = self.git_dir / self.config.get("lfs.storage", "lfs")
        settings |= (lfs or _LFS_FILTER) | {"filter.lfs.required": "true", "lfs.storage": str(storage)}
        return settings | self.line_endings.settings

    @cached_property
    def line_endings(self) -> LineEndings:
        return of_clone(self.git, self.config)

    @cached_property
    def has_shared_hooks(self) -> bool:
        """Whether the config for all of the user's repositories names a folder of hooks."""
        return any(each.key == "core.hookspath" and each.scope in ("system", "global") for each in self.settings)

    @cached_property
    def remotes(self) -> dict[str, str]:
        """Each remote's name and address, which may hold a password."""
        found: dict[str, str] = {}
        for setting in self.settings:
            if named := re.fullmatch(r"remote\.(.+)\.url", setting.key):
                found.setdefault(named[1], urls.whole(setting.value, self.root))
        return found

    @cached_property
    def promisors(self) -> list[str]:
        """The remotes that have what a partial clone lacks. Empty for a whole clone."""
        return [
            name
            for name in self.remotes
            if self.config.get(f"remote.{name}.promisor") == "true"
            or self.config.get("extensions.partialclone") == name
        ]

    @property
    def upstream_url(self) -> str:
        """The address of the current branch's remote, else that of `origin`, else the repository's own folder."""
        name = self.config.get(f"branch.{self.current_branch}.remote", "")
        return self.remotes.get(name) or self.remotes.get("origin") or str(self.root)

    def remote_name(self, url: str) -> str:
        """The name of the remote that fetches from this address and pushes to it, or else the address itself."""
        names = [name for name, address in self.remotes.items() if address == url]
        return next((name for name in names if self.config.get(f"remote.{name}.pushurl", url) == url), url)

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
        """Moving a branch under a work tree would show there as uncommitted changes that undo the move.

        A rebase or a bisect leaves HEAD detached, and puts the branch back, or its own work on it, when it ends.
        """
        for folder in (self.git_dir, *self.git_dir.glob("worktrees/*")):
            if doing := _work_on(branch, folder):
                link = _lines(folder / "gitdir")
                raise ConflictError(
                    f"{Path(link[0]).parent if link else self.root}: the branch {branch} is checked out here for a "
                    f"{doing}, so Pawl won't move it. End the {doing}, switch to another branch, then try again."
                )
        with suppress(OSError):  # reading the heads spares the usual case a process; a reftable's say `.invalid`
            heads = b"".join(
                path.read_bytes() for path in (self.git_dir / "HEAD", *self.git_dir.glob("worktrees/*/HEAD"))
            )
            if heads and not any(sign in heads for sign in (os.fsencode(branch), b".invalid")):
                return
        if where := self.work_tree_of(branch):
            raise ConflictError(
                f"{where}: the branch {branch} is checked out here, so Pawl won't move it. "
                "Switch to another branch (or run `git switch --detach`), then try again."
            )

    def work_tree_of(self, branch: str) -> Path | None:
        """The folder in which the branch is checked out."""
        folder = self.git("for-each-ref", "--format=%(worktreepath)", f"refs/heads/{branch}").strip("\n")
        return Path(folder) if folder else None

    def move(self, branch: str, to: str, *, expected: str | None) -> None:
        """Compare and swap. `expected=None` creates the branch."""
        self.require_not_checked_out(branch)
        self.git("update-ref", "--no-deref", "-m", "pawl", f"refs/heads/{branch}", to, expected or "")


def _work_on(branch: str, git_dir: Path) -> str:
    """The command that has the branch in hand in one work tree, or nothing."""
    names = {branch, f"refs/heads/{branch}"}
    return next((doing for file, doing in _WORK_IN_HAND.items() if names & set(_lines(git_dir / file))), "")


def _lines(path: Path) -> list[str]:
    try:
        return os.fsdecode(path.read_bytes()).splitlines()
    except OSError:
        return []
