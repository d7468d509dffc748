"""Starting a fresh measurement of an experiment's gain, which outlives this process."""

import subprocess
import sys
from threading import Thread

from control.installation import CALLER_ENVIRONMENT
from runs.experiment import verification
from runs.experiment.folder import Folder


def launch(folder: Folder) -> None:
    """The process inherits the lock, so it shows as at work from the start."""
    command = [sys.executable, "-P", "-m", verification.__name__, str(folder.root), folder.name, folder.flavor]
    with verification.take_lock(folder) as held, (folder.path / "runner.log").open("ab") as log:
        process = subprocess.Popen(
            command,
            cwd=folder.root,
            env=CALLER_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[held.fileno()],
            start_new_session=True,
        )
    Thread(target=process.wait, daemon=True).start()
