"""`copy_paths`: files such as .env, which git doesn't hold, copied from the user's folder into each checkout."""

import glob
import re
import shutil
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from runs.attempt.sandboxing import own_places
from runs.files.remove import remove
from runs.files.stamps import is_untouched_since
from runs.files.text import excerpt
from runs.git.checkout import Checkout
from runs.git.repository import Repository
from runs.globs import from_root

_ASSIGNMENT = re.compile(r"""^[ \t]*(?:export[ \t]+)?([^\s=#]+)[ \t]*=[ \t]*("[^"]*"|'[^']*'|\S*)""", re.MULTILINE)
_BYTES_READ_FOR_SECRETS = 1 << 16


class CopiedFiles:
    """The paths that the patterns stand for in the user's folder."""

    def __init__(
        self, repository: Repository, patterns: Sequence[str], held_out: Sequence[Path], warn: Callable[[str], None]
    ) -> None:
        self._root = repository.root
        self._held_out = held_out
        self._warn = warn
        self._told: set[str] = set()
        self._copied_at = 0
        self.paths = [path for pattern in patterns for path in _expand(repository, from_root(pattern))]

    @property
    def patterns(self) -> list[str]:
        """Patterns that match these paths and no others."""
        return [glob.escape(path) for path in self.paths]

    def variables(self) -> Iterator[dict[str, str]]:
        """Each NAME=value in the files, so that the secret ones can be kept out of logs and changes."""
        for path in self.paths:
            if (self._root / path).is_file():
                for name, value in _ASSIGNMENT.findall(excerpt(self._root / path, _BYTES_READ_FOR_SECRETS)):
                    yield {name: value.strip("\"'")}

    def copy_into(self, checkout: Checkout) -> str | None:
        """Replace the checkout's copies, and return what went wrong, if anything did."""
        self._copied_at = time.time_ns()
        for path in self.paths:
            source = self._root / path
            target = checkout.path / path
            if problem := self._problem(path, checkout):
                return f"copy_paths names {path}, which {problem}. Remove it from the list."
            remove(target)
            if not source.exists():
                self._say_missing(path)
                continue
            target.parent.mkdir(parents=True, exist_ok=True)
            try:
                if source.is_dir():
                    shutil.copytree(source, target, symlinks=True)
                else:
                    shutil.copy2(source, target)
            except (PermissionError, shutil.Error, shutil.SpecialFileError) as error:
                return f"copy_paths names {path}, which can't be copied: {error}. Name only files that Pawl can read."
        return None

    def are_current(self) -> bool:
        """Whether the user's files are as they were when they were last copied."""
        return all(is_untouched_since((self._root / path).resolve(), self._copied_at) for path in self.paths)

    def _problem(self, path: str, checkout: Checkout) -> str | None:
        source = (self._root / path).resolve()
        if _overlaps(source, self._held_out):
            return "would show held-out files to the agent"
        if _overlaps(source, [self._root / ".git", *own_places(self._root)]):
            return "holds git's or Pawl's own files"
        if checkout.git("--literal-pathspecs", "ls-files", "--", path):
            return "git tracks, in whole or in part. Every checkout has the tracked files already"
        folder = (checkout.path / path).parent
        if folder.resolve() != folder:
            return "is behind a symbolic link in this commit"
        return None

    def _say_missing(self, path: str) -> None:
        if path not in self._told:
            self._told.add(path)
            self._warn(
                f"copy_paths names {path}, but {self._root / path} doesn't exist on this machine, "
                "so the checkout goes without it. Put it there, or remove it from the list."
            )


def _expand(repository: Repository, pattern: str) -> list[str]:
    """The untracked paths that a shell would find. A pattern that finds none stands for itself, and so is missed."""
    if not re.search(r"[*?[]", pattern) or (repository.root / pattern).exists():
        return [pattern]
    found = glob.glob(pattern, root_dir=repository.root, recursive=True, include_hidden=True)  # noqa: PTH207
    tracked = set(repository.git.entries("ls-files", "-z"))
    tracked |= {str(folder) for path in tracked for folder in Path(path).parents}
    untracked = {path.rstrip("/") for path in found} - tracked
    return sorted(path for path in untracked if untracked.isdisjoint(map(str, Path(path).parents))) or [pattern]


def _overlaps(path: Path, places: Sequence[Path]) -> bool:
    return any(path.is_relative_to(place) or place.is_relative_to(path) for place in map(Path.resolve, places))
