"""The files of the user's folder, with those that a sparse clone leaves out of it."""

from functools import cached_property
from pathlib import Path

from runs.errors import PawlError
from runs.files.text import read_text
from runs.git.command import Git, GitError


class UserFiles:
    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def paths(self) -> frozenset[str]:
        """Each file that is committed, or that `git add` would take."""
        return frozenset(Git.at(self.root).entries("ls-files", "-z", "--cached", "--others", "--exclude-standard"))

    def read(self, path: str, *, may_fetch: bool = True) -> str | None:
        """A file's text, or None if there is none. Without `may_fetch`, a partial clone doesn't call its remote."""
        try:
            return read_text(self.root / path)
        except (FileNotFoundError, NotADirectoryError):
            if not self._is_left_out(path):
                return None
        git = Git.at(self.root, {} if may_fetch else {"GIT_ALLOW_PROTOCOL": ""})
        try:
            return git("cat-file", "blob", f"HEAD:{path}") + "\n"
        except GitError as error:
            raise PawlError(
                f"{self.root / path}: this sparse clone leaves it out, and it can't be read from HEAD ({error}). "
                f"Run `git sparse-checkout add {Path(path).parent}`."
            ) from None

    def _is_left_out(self, path: str) -> bool:
        """Whether a sparse clone hides the file. One that the user has deleted is not left out."""
        git_dir = self.root / ".git"
        if not (git_dir.is_file() or (git_dir / "info/sparse-checkout").exists()):
            return False  # which spares the usual case a process
        return Git.at(self.root)("ls-files", "-t", "--", f":(literal){path}").startswith("S ")
