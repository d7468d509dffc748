"""The file that a scorer writes its results to. Only what it has written this time counts."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from runs.files.remove import remove
from runs.scoring.readings import NoScoreError

_MAX_BYTES = 256 << 20


@dataclass(frozen=True)
class ScoreFile:
    checkout: Path
    path: Path  # within the checkout

    @contextmanager
    def cleared(self) -> Iterator[None]:
        """Keep any file of this name out of the checkout during the block, and then leave the place as it was found."""
        if link := self._link_above():
            raise self._refusal(f"is behind the link {link.name}")
        if self.path.is_dir() and not self.path.is_symlink():
            raise self._refusal("is a folder")
        aside = self.checkout.with_name("score-file")
        was_there = self.path.is_symlink() or self.path.exists()
        if was_there:
            try:
                self.path.replace(aside)
            except PermissionError:
                raise self._refusal("is there already, in a folder that can't be written") from None
        try:
            yield
        finally:
            if self.path.parent.is_dir() and not self._link_above():
                with suppress(PermissionError):  # the next run then refuses what is left
                    remove(self.path)
                    if was_there:
                        aside.replace(self.path)

    def read(self) -> str:
        if self.path.is_symlink() or self._link_above():
            raise self._refusal("is a link, or behind one")
        if not self.path.is_file():
            raise self._refusal("was not written")
        if self.path.stat().st_size > _MAX_BYTES:
            raise self._refusal(f"is over {_MAX_BYTES >> 20} MiB")
        try:
            return self.path.read_text(encoding="utf-8-sig", errors="replace")
        except PermissionError:
            raise self._refusal("can't be read") from None

    def _link_above(self) -> Path | None:
        folders = (folder for folder in self.path.parents if folder.is_relative_to(self.checkout))
        return next((folder for folder in folders if folder.is_symlink()), None)

    def _refusal(self, cause: str) -> NoScoreError:
        name = self.path.relative_to(self.checkout)
        return NoScoreError(f"parse.file, {name}, {cause}. Each run must write a plain file there")
