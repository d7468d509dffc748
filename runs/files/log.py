"""A command's output on disk, under a cap."""

import os
from pathlib import Path

from runs.files.atomic import naming

CAP = 8 << 20
HEAD = 2 << 20
TAIL = 2 << 20


class CappedLog:
    """Holds the head and the latest tail at every moment, so it can be followed live and survives kill -9."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file = path.open("w+b")
        self._total = 0

    def write(self, chunk: bytes) -> None:
        with naming(self.path):
            if self._file.tell() + len(chunk) > CAP:
                self._drop_middle()
            self._file.write(chunk)
            self._file.flush()
        self._total += len(chunk)

    def close(self) -> None:
        with naming(self.path):
            self._file.close()

    def _drop_middle(self) -> None:
        self._file.seek(-TAIL, os.SEEK_END)
        tail = self._file.read()
        self._file.seek(HEAD)
        self._file.write(f"\n[pawl: {self._total - HEAD - TAIL:,} bytes left out]\n".encode())
        self._file.write(tail)
        self._file.truncate()
