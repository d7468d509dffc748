"""A bounded store of folders, each under a key, that many processes share."""

import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from runs.errors import InterruptError
from runs.files import lock
from runs.files.remove import remove

_SEAL = "size"  # a folder's last file, which makes it whole. Its time is that of the last use


@dataclass(frozen=True)
class FolderStore:
    """Only the holder of a key's lock reads or writes that key's folders. Keys are hexadecimal."""

    path: Path
    must_stop: Callable[[], bool] = lambda: False
    most_folders: int = 8
    most_bytes: int = 5 * 10**9

    @contextmanager
    def locked(self, key: str) -> Iterator[None]:
        """Wait for the key's lock, for as long as its holder lives or until `must_stop`."""
        self.path.mkdir(parents=True, exist_ok=True)
        while not (held := lock.acquire(self._lock(key), patience=0.2)):
            if self.must_stop():
                raise InterruptError
        with held:
            yield

    def folders(self, key: str) -> list[Path]:
        """The key's whole folders."""
        return sorted(seal.parent for seal in self.path.glob(f"{key}-*/{_SEAL}"))

    def mark_used(self, folder: Path) -> None:
        (folder / _SEAL).touch()

    @contextmanager
    def adding(self, key: str) -> Iterator[Path]:
        """A new folder to fill. It counts once the block has ended, and then pushes the least used ones out."""
        folder = self.path / f"{key}-{secrets.token_hex(4)}"
        folder.mkdir()
        try:
            yield folder
            size = sum(os.lstat(f"{parent}/{name}").st_size for parent, _, names in os.walk(folder) for name in names)
            (folder / _SEAL).write_text(str(size))
        except BaseException:
            self.discard(folder)
            raise
        self._trim(folder)

    def discard(self, folder: Path) -> None:
        (folder / _SEAL).unlink(missing_ok=True)
        remove(folder)

    def free(self) -> None:
        """Delete every folder that is not in use."""
        for folder in self.path.glob("*-*"):
            self._discard_if_idle(folder)

    def _trim(self, newest: Path) -> None:
        """The newest stays, whatever its size. What a crash left half made goes."""
        uses = {folder: _last_use_and_size(folder) for folder in self.path.glob("*-*")}
        count = 1
        total = uses.pop(newest)[1]
        for folder in sorted(uses, key=uses.__getitem__, reverse=True):
            used, size = uses[folder]
            if used and count < self.most_folders and total + size <= self.most_bytes:
                count += 1
                total += size
            elif self._lock(folder.name) == self._lock(newest.name):
                self.discard(folder)
            else:
                self._discard_if_idle(folder, unless_used_after=used)

    def _discard_if_idle(self, folder: Path, unless_used_after: float = float("inf")) -> None:
        if held := lock.acquire(self._lock(folder.name)):
            with held:
                if _last_use_and_size(folder)[0] <= unless_used_after:
                    self.discard(folder)

    def _lock(self, key: str) -> Path:
        """A lock file can never be deleted safely, so all keys share 256 of them."""
        return self.path / f"{key[:2]}.lock"


def _last_use_and_size(folder: Path) -> tuple[float, int]:
    """Zeros for a folder that isn't whole."""
    with suppress(FileNotFoundError, ValueError):
        return (folder / _SEAL).stat().st_mtime, int((folder / _SEAL).read_text())
    return 0, 0
