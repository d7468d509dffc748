"""A folder of files that is reset and snapshotted again and again, through a git directory outside it."""

import json
import os
import shutil
import stat
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from runs.files.atomic import write_atomic
from runs.files.remove import remove, remove_or_set_aside, restore_rights
from runs.git import lfs, partial, submodules, throw_away, urls
from runs.git.command import Git, GitError
from runs.git.private import private_git
from runs.git.repository import Repository
from runs.git.submodules import Submodule
from runs.globs import Globs, from_root
from runs.home import short_name

_GITLINK_MODE = (0o160000).to_bytes(4, "big")  # as an index stores it


class Checkout:
    """Each of its submodules is a Checkout too."""

    def __init__(self, repository: Repository, path: Path, git_dir: Path, keep_paths: Sequence[str] = ()) -> None:
        self.path = path
        self.git_dir = git_dir
        self.kept = Globs(keep_paths)
        self.repository = repository
        self._keep_patterns = [f"/{from_root(pattern)}" for pattern in keep_paths]
        self.git = private_git(repository, git_dir, path, self._keep_patterns)
        (git_dir / "index.lock").unlink(missing_ok=True)  # left by a git that was killed
        self._submodules: list[Submodule] = []
        with suppress(FileNotFoundError, ValueError):
            self._submodules = [Submodule(**each) for each in json.loads((git_dir / "submodules.json").read_bytes())]
        self._inner: dict[str, Checkout] = {}

    def reset(self, commit: str, branch: str) -> None:
        """Make the files those of `commit`, with a new throw-away `.git` in which `branch` is that commit."""
        partial.fill(self.repository, commit)
        self.be_a_folder()
        new_git = (self.repository, self.path / ".git", commit, branch, self._keep_patterns)
        try:
            with ThreadPoolExecutor(1) as beside:  # git never looks into the `.git` at the top
                renewed = beside.submit(throw_away.renew, *new_git)
                self._restore(commit)
            renewed.result()
        except (GitError, PermissionError) as error:  # such as read-only folders, or an index that a power cut tore
            if lfs.is_cause_of(error):
                lfs.download(self.repository, self.repository.upstream_url, [commit])
            remove_or_set_aside(self.path)
            remove(self.git_dir / "index")
            self._note_submodules([])
            self._restore(commit)
            throw_away.renew(*new_git)
        shutil.copy2(self.git_dir / "index", self.path / ".git/index")
        if self._submodules:
            self._reset_submodules()

    def export(self, tree: str, target: Path) -> None:
        index = self.git_dir / "export.index"
        remove(index.with_suffix(".index.lock"))
        git = self.git.using_index(index)
        git("read-tree", tree)
        git("checkout-index", "--all", "--force", f"--prefix={target}/")
        for submodule, inner in self._checked_out():
            if _is_real_folder(target, submodule.path) and _is_real_folder(self.path, submodule.path):
                inner.export(submodule.commit, target / submodule.path)

    def borrowed_folders(self) -> list[Path]:
        """The folders elsewhere from which git reads in this checkout. A sandbox has to show them."""
        of_submodules = [folder for _, inner in self._checked_out() for folder in inner.borrowed_folders()]
        return [*self.repository.object_folders(), *of_submodules]

    def be_a_folder(self) -> None:
        if self.path.is_symlink() or not self.path.is_dir():
            remove(self.path)
            self.path.mkdir(parents=True)

    def nested_repositories(self) -> list[Path]:
        """The `.git` of each repository that was made in the checkout. Submodules are not looked into.

        Each folder on the way gets its owner's rights back, which git neither records nor restores.
        """
        found = []
        folders = [""]
        of_submodules = {f"{submodule.path}/" for submodule in self._submodules}
        while folders:
            folder = folders.pop()
            if folder in of_submodules:
                continue
            path = f"{self.path}/{folder}"
            status = os.lstat(path)
            if status.st_mode & stat.S_IRWXU != stat.S_IRWXU:
                restore_rights(Path(path), below=True, writable=True)
            if folder and self._keep_patterns and self.kept.match(folder[:-1]):
                continue
            if folder and os.access(f"{path}.git", os.F_OK, follow_symlinks=False):  # no exception for each miss
                found.append(Path(path, ".git"))
            # Two links mean no subfolders, which spares listing most of a large repository's files.
            if status.st_nlink != 2:
                with os.scandir(path) as entries:
                    names = [e.name for e in entries if e.is_dir(follow_symlinks=False) and e.name != ".git"]
                folders += [f"{folder}{name}/" for name in names]
        return found

    def edited_in_submodules(self) -> list[str]:
        """The files in submodules that differ from the last reset, and each submodule that was moved or removed.

        No snapshot holds these.
        """
        edited = []
        for submodule in self._submodules:
            if not _is_real_folder(self.path, submodule.path):
                edited.append(submodule.path)
            elif inner := self._checkout_of(submodule):
                if inner._has_left(submodule.commit):
                    edited.append(submodule.path)
                files = inner.git.entries("ls-files", "-z", "--modified", "--others", "--exclude-standard")
                edited += [f"{submodule.path}/{path.rstrip('/')}" for path in (*files, *inner.edited_in_submodules())]
            elif any((self.path / submodule.path).iterdir()):
                edited.append(submodule.path)
        return sorted(set(edited))

    def _restore(self, commit: str) -> None:
        self.be_a_folder()
        is_first = not (self.git_dir / "index").exists()
        former = {submodule.path for submodule in self._submodules}
        self._mark_submodules("--no-assume-unchanged")
        self._write_files(commit)
        # A search of the bytes, which may find too much, spares a plain repository a process.
        may_have_any = _GITLINK_MODE in (self.git_dir / "index").read_bytes()
        self._note_submodules(submodules.listed_in(self.repository, commit) if may_have_any else [])
        if self._note_conversions() and not is_first:
            remove(self.git_dir / "index")  # git converts only the files that it writes
            self._write_files(commit)
        elif former - {submodule.path for submodule in self._submodules}:
            self._write_files(commit)  # only now does `clean` see the files of a submodule that is gone

    def _write_files(self, commit: str) -> None:
        self.git("clean", "-qffdx", *(f"--exclude={pattern}" for pattern in self._keep_patterns))
        for nested in self.nested_repositories():  # `clean` spares those inside tracked folders
            remove(nested)
        self.git("read-tree", "--reset", "-u", commit)

    def _note_conversions(self) -> bool:
        """Record the rules for line endings and filters, and say whether the last reset had others."""
        rules = [repr(self.repository.content_settings)]
        for path in (self.path / ".gitattributes", self.git_dir / "info/attributes"):
            if path.is_file() and not path.is_symlink():
                rules.append(os.fsdecode(path.read_bytes()))
        record = self.git_dir / "conversions"
        digest = short_name("\0".join(rules)).encode()
        if record.exists() and record.read_bytes() == digest:
            return False
        write_atomic(record, digest, durable=False)
        return True

    def _note_submodules(self, found: list[Submodule]) -> None:
        """On disk too, for the process that takes over after a crash."""
        if found != self._submodules:
            stored = [vars(submodule) | {"url": urls.without_credentials(submodule.url)} for submodule in found]
            write_atomic(self.git_dir / "submodules.json", json.dumps(stored), durable=False)
            self._submodules = found
            self._inner = {}

    def _mark_submodules(self, flag: str) -> None:
        if paths := "".join(f"{submodule.path}\0" for submodule in self._submodules):
            self.git("update-index", flag, "-z", "--stdin", stdin=paths)

    def _reset_submodules(self) -> None:
        # So marked, a gitlink survives `git add`, which also runs no git under the config that an agent left in there.
        self._mark_submodules("--assume-unchanged")
        settings = []
        for submodule in self._submodules:
            folder = self.path / submodule.path
            for parent in reversed(Path(submodule.path).parents[:-1]):
                if (self.path / parent).is_symlink():  # spared by keep_paths, and it may lead to the user's files
                    remove(self.path / parent)
            if inner := self._checkout_of(submodule):
                inner.reset(submodule.commit, "")
            else:
                remove(folder)
                folder.mkdir(parents=True)
            if submodule.name:
                key = f"submodule.{submodule.name}"
                url = urls.without_credentials(submodule.url)
                settings += [(f"{key}.url", url), (f"{key}.active", "true")] if inner else [(f"{key}.update", "none")]
        throw_away.add_settings(self.path / ".git", settings)

    def _checked_out(self) -> Iterator[tuple[Submodule, "Checkout"]]:
        for submodule in self._submodules:
            if inner := self._checkout_of(submodule):
                yield submodule, inner

    def _checkout_of(self, submodule: Submodule) -> "Checkout | None":
        """None for a submodule that stays empty."""
        path = submodule.path
        if path not in self._inner and (source := submodules.source_of(self.repository, submodule)):
            kept = [
                pattern.removeprefix(f"/{path}/")
                for pattern in self._keep_patterns
                if pattern.startswith((f"/{path}/", "/**/"))
            ]
            self._inner[path] = Checkout(source, self.path / path, self.git_dir / "submodules" / short_name(path), kept)
        return self._inner.get(path)

    def _has_left(self, commit: str) -> bool:
        """Whether the throw-away `.git` has its HEAD at another commit."""
        with suppress(GitError):  # it was deleted or broken, which moves nothing
            git = Git.at(self.path, {"GIT_DIR": str(self.path / ".git")})
            return git("rev-parse", "--quiet", "--verify", "HEAD", may_be_absent=True) != commit
        return False


def _is_real_folder(root: Path, path: str) -> bool:
    """Whether it is a folder, and no link leads there."""
    return (root / path).is_dir() and (root / path).resolve() == root.resolve() / path
