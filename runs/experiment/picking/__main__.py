"""A pick or an ablation with no terminal: `python -m runs.experiment.picking ROOT NAME FLAVOR`.

The server takes the measurement's lock, writes the job's file, and hands the lock over.
"""

import sys
from pathlib import Path

from runs.errors import InterruptError, PawlError, explain
from runs.experiment.picking.ablation import run_ablation
from runs.experiment.picking.jobs import PickingJob, read_job, save_job
from runs.experiment.picking.pick import pick
from runs.experiment.records.folder import Folder
from runs.experiment.records.requests import StopListener
from runs.files import lock
from runs.files.text import printable
from runs.process.secrets import Secrets


def do(folder: Folder, job: PickingJob) -> None:
    """Do the job, and keep its file up to date for the page."""
    must_stop = StopListener(None).is_urgent
    secrets = Secrets()

    def tell(message: str) -> None:
        job.message = printable(secrets.redact(message))
        save_job(folder, job)

    def warn(message: str) -> None:
        job.warnings = list(dict.fromkeys([*job.warnings, printable(secrets.redact(message))]))
        save_job(folder, job)

    try:
        if job.kind == "pick":
            pick(folder, job.numbers, must_stop, warn, tell, job.remote_name)
        else:
            run_ablation(folder, must_stop, warn, tell)
    except (PawlError, OSError, InterruptError) as error:
        job.state = "failed"
        tell("It was stopped." if isinstance(error, InterruptError) else explain(error))
    else:
        job.state = "done"
        tell("")


if __name__ == "__main__":
    folder = Folder(Path(sys.argv[1]), *sys.argv[2:4])
    with folder.measuring.open("a+b", buffering=0) as file:
        lock.sign(file)
    if job := read_job(folder):
        do(folder, job)
