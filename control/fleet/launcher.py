"""Starting a runner that outlives this process."""

import subprocess
import sys
from threading import Thread

from control.installation import CALLER_ENVIRONMENT
from runs.experiment.commands import take_lock
from runs.experiment.folder import Folder
from runs.experiment.preflight import Options


def launch(folder: Folder, options: Options) -> None:
    """The runner inherits the lock, so there is no moment in which a second start, or a probe, finds it free."""
    flags = ["--fresh"] * options.fresh + ["--allow-dirty"] * options.allow_dirty
    # -P keeps a `runs` folder in the user's repository from being imported in place of Pawl's.
    runner = [sys.executable, "-P", "-m", "runs", str(folder.root), folder.flavor, f"--name={folder.name}", *flags]
    folder.hide_from_git()
    with take_lock(folder) as held, (folder.path / "runner.log").open("ab") as log:
        process = subprocess.Popen(
            [*runner, f"--lock-fd={held.fileno()}"],
            cwd=folder.root,
            env=CALLER_ENVIRONMENT,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=[held.fileno()],
            start_new_session=True,
        )
    Thread(target=process.wait, daemon=True).start()
