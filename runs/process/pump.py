"""Copying a command's output to its log, without the secrets in it."""

import os
import time
from collections.abc import Callable
from threading import Thread
from typing import IO

from runs.files.log import CappedLog
from runs.process.secrets import Secrets


class Pump(Thread):
    """Runs until the pipe's last writer is gone."""

    def __init__(
        self, pipe: IO[bytes], log: CappedLog, secrets: Secrets, sift: Callable[[bytes], bytes] | None = None
    ) -> None:
        super().__init__(daemon=True)
        self._pipe, self._log, self._secrets, self._sift = pipe, log, secrets, sift or (lambda chunk: chunk)
        self._error: OSError | None = None
        self.heard_at = time.monotonic()
        self.start()

    def run(self) -> None:
        try:
            try:
                self._copy()
            finally:
                self._log.close()
        except OSError as error:
            self._error = error
        finally:
            self._pipe.close()

    def check(self) -> None:
        if self._error:
            raise self._error

    def _copy(self) -> None:
        held = b""
        while chunk := os.read(self._pipe.fileno(), 1 << 16):
            self.heard_at = time.monotonic()
            safe, held = self._secrets.split(held + chunk)
            if safe:
                self._log.write(self._sift(safe))
        self._log.write((self._sift(held) if held else b"") + self._sift(b""))
