"""Keeping a pacer running on this machine while a runner wants one."""

import math
import subprocess
import sys
import time
from contextlib import suppress
from threading import Thread

from control.installation import CALLER_ENVIRONMENT
from runs.attempt.pacing.wire import is_pacer_wanted, pacer_folder
from runs.files import lock

_START_EVERY = 3  # seconds, at most. The runners' patience bounds how often in all


class PacerKeeper:
    def __init__(self) -> None:
        self._started_at = -math.inf

    def tick(self) -> None:
        """Start a pacer if one is wanted and none is running. Of two that start at once, one ends by itself."""
        if time.monotonic() - self._started_at < _START_EVERY or not is_pacer_wanted():
            return
        folder = pacer_folder()
        if lock.is_held(folder / "pacer.lock"):
            return
        self._started_at = time.monotonic()
        # On a full disk the runners go on waiting, and say so.
        with suppress(OSError), (folder / "pacer.log").open("ab") as log:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "control.cli.pacer"],
                cwd=folder,
                env=CALLER_ENVIRONMENT | {"PAWL_HOME": str(folder.parent)},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
            Thread(target=process.wait, daemon=True).start()
