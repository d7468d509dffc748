"""picking.json: the last pick or ablation that was asked of the server, and how it went."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

from runs.errors import PawlError
from runs.experiment.records.folder import Folder
from runs.files import documents, lock


class PickingJob(documents.Document):
    kind: Literal["pick", "ablate"]
    numbers: list[int] = []  # the attempts to pick
    remote_name: str = ""  # the project's
    state: Literal["running", "done", "failed"] = "running"
    message: str = ""  # what it is doing, or why it failed
    warnings: list[str] = []


def save_job(folder: Folder, job: PickingJob) -> None:
    """The caller holds the measurement's lock."""
    documents.save(_path(folder), job, durable=False)


def forget_job(folder: Folder) -> None:
    """For a pick or an ablation in a terminal, which outdates it."""
    _path(folder).unlink(missing_ok=True)


def read_job(folder: Folder) -> PickingJob | None:
    was_held = lock.is_held(folder.measuring)
    with suppress(PawlError):  # torn by a power cut
        job = documents.load(_path(folder), PickingJob)
        if job and job.state == "running" and not (was_held or lock.is_held(folder.measuring)):
            job.state = "failed"
            job.message = "It was cut short. Try again."
        return job
    return None


def _path(folder: Folder) -> Path:
    return folder.path / "picking.json"
