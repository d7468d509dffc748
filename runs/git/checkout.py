"""A folder of files that is reset and snapshotted again and again, through a git directory outside it."""

import os
import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from runs.files.remove import remove
from runs.git.command import GitError
from runs.git.private import lay_out, private_git
from runs.git.repository import Repository
from runs.globs import Globs, from_root


class Checkout:
    def __init__(self, repository: Repository, path: Path, git_dir: Path, keep_paths: Sequence[str] = ()) -> None:
        self.path = path
        self.git_dir = git_dir
        self.kept = Globs(keep_paths)
        self._repository = repository
        self._keep_patterns = [f"/{from_root(pattern)}" for pattern in keep_paths]
        self.git = private_git(repository, git_dir, path, self._keep_patterns)
        (git_dir / "index.lock").unlink(missing_ok=True)  # left by a git that was killed

    def reset(self, commit: str, branch: str) -> None:
        """Make the files those of `commit`, with a new throw-away `.git` in which `branch` is that commit."""
        self.be_a_folder()
        try:
            with ThreadPoolExecutor(1) as beside:  # git never looks into the `.git` at the top
                laid_out = beside.submit(self._lay_out, commit, branch)
                self._restore(commit)
            laid_out.result()
        except (GitError, PermissionError):  # such as read-only folders, or an index that a power cut tore
            remove(self.path)
            remove(self.git_dir / "index")
            self._restore(commit)
            self._lay_out(commit, branch)
        shutil.copy2(self.git_dir / "index", self.path / ".git/index")

    def _lay_out(self, commit: str, branch: str) -> None:
        files = {
            "HEAD": f"ref: refs/heads/{branch}\n",
            f"refs/heads/{branch}": f"{commit}\n",
            "packed-refs": self._repository.refs.lstrip(),
            "objects/info/alternates": f"{self._repository.git_dir / 'objects'}\n",
        }
        _empty(self.path / ".git", {str(folder) for name in (*files, "info/exclude") for folder in Path(name).parents})
        lay_out(self._repository, self.path / ".git", self._keep_patterns, files)

    def export(self, tree: str, target: Path) -> None:
        index = self.git_dir / "export.index"
        remove(index.with_suffix(".index.lock"))
        git = self.git.using_index(index)
        git("read-tree", tree)
        git("checkout-index", "--all", "--force", f"--prefix={target}/")

    def _restore(self, commit: str) -> None:
        self.be_a_folder()
        self.git("clean", "-qffdx", *(f"--exclude={pattern}" for pattern in self._keep_patterns))
        for nested in self.nested_repositories():  # `clean` spares those inside tracked folders
            remove(nested)
        self.git("read-tree", "--reset", "-u", commit)

    def be_a_folder(self) -> None:
        if self.path.is_symlink() or not self.path.is_dir():
            remove(self.path)
            self.path.mkdir(parents=True)

    def nested_repositories(self) -> list[Path]:
        found = []
        folders = [""]
        while folders:
            folder = folders.pop()
            path = f"{self.path}/{folder}"
            if folder and os.access(f"{path}.git", os.F_OK, follow_symlinks=False):  # no exception for each miss
                found.append(Path(path, ".git"))
            # Two links mean no subfolders, which spares listing most of a large repository's files.
            if os.lstat(path).st_nlink != 2:
                with os.scandir(path) as entries:
                    names = [e.name for e in entries if e.is_dir(follow_symlinks=False) and e.name != ".git"]
                folders += [
                    f"{folder}{name}/" for name in names if not (self._keep_patterns and self.kept.match(folder + name))
                ]
        return found


def _empty(path: Path, kept: set[str], name: str = ".") -> None:
    """Delete all but the folders that would only be made again, which is slow on a journalling file system."""
    if name not in kept or path.is_symlink() or not path.is_dir() or not os.access(path, os.R_OK | os.W_OK | os.X_OK):
        remove(path)
        return
    for child in list(path.iterdir()):
        _empty(child, kept, f"{name}/{child.name}".removeprefix("./"))
