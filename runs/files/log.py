"""A command's output on disk, under a cap."""

import os
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from threading import Lock
from typing import BinaryIO

from runs.files.atomic import naming
from runs.outages import is_disk_full, waits_for_room

CAP = 8 << 20
HEAD = 2 << 20
TAIL = 2 << 20


class CappedLog:
    """Holds the head and the latest tail at every moment, so it can be followed live and survives kill -9.

    On a full disk it goes on in memory, so that the command isn't cut off, and `save` writes that down later.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._file: BinaryIO = waits_for_room(path.open)("w+b")
        self._size = 0
        self._total = 0
        self._lock = Lock()  # a service's output still comes while its setup's log is saved

    def write(self, chunk: bytes) -> None:
        with self._lock, naming(self.path):
            try:
                self._append(chunk)
            except OSError as error:
                if not is_disk_full(error):
                    raise
                self._move_to_memory()
                self._append(chunk)

    @waits_for_room
    def save(self) -> None:
        """Write down what a full disk has kept in memory."""
        with self._lock, naming(self.path):
            if isinstance(self._file, BytesIO):
                self.path.write_bytes(self._file.getvalue())

    def close(self) -> None:
        with self._lock, naming(self.path):
            if not isinstance(self._file, BytesIO):
                self._file.close()

    def _append(self, chunk: bytes) -> None:
        if self._size + len(chunk) > CAP:
            self._drop_middle()
        self._file.write(chunk)
        self._file.flush()
        self._size += len(chunk)
        self._total += len(chunk)

    def _move_to_memory(self) -> None:
        written = os.pread(self._file.fileno(), self._size, 0)
        with suppress(OSError):  # it tries the failed write once more
            self._file.close()
        self._file = BytesIO()
        self._size = self._file.write(written)

    def _drop_middle(self) -> None:
        self._file.seek(-TAIL, os.SEEK_END)
        tail = self._file.read()
        self._file.seek(HEAD)
        self._file.write(f"\n[pawl: {self._total - HEAD - TAIL:,} bytes left out]\n".encode())
        self._file.write(tail)
        self._size = self._file.truncate()
