"""Picking some of an experiment's kept changes, and measuring what each is worth."""

from collections.abc import Sequence
from dataclasses import dataclass

from control.fleet import launcher, projector
from control.models import Experiment, User
from control.services import audit, permissions, receipts
from runs.errors import ConflictError
from runs.experiment.picking.ablation_file import Ablation, ablation_file
from runs.experiment.picking.jobs import PickingJob, read_job
from runs.experiment.picking.pick import require_pickable
from runs.experiment.records.picked import picked_folder, read_pick_from
from runs.experiment.results import measurement
from runs.experiment.settings.config import load_config
from runs.files import documents, lock


@dataclass(frozen=True)
class Picking:
    """Where picking from an experiment stands."""

    is_measuring: bool  # for this, or for the receipt
    job: PickingJob | None  # the last that was asked of the server
    ablation: Ablation | None
    is_stale: bool  # the ablation: the branch or the scorer has changed since
    picked: Experiment | None
    picked_numbers: list[int]


def pick(experiment: Experiment, numbers: Sequence[int], *, by: User) -> Experiment:
    """Start replaying these kept attempts on today's target."""
    permissions.require_operator(by)
    _require_here(experiment)
    require_pickable(experiment.folder, numbers)
    job = PickingJob(kind="pick", numbers=sorted(set(numbers)), remote_name=experiment.project.remote)
    launcher.launch_picking(experiment.folder, job)
    audit.record(by, "experiment.pick_asked", experiment, ", ".join(map(str, job.numbers)))
    return experiment


def ablate(experiment: Experiment, *, by: User) -> Experiment:
    """Start leaving each credited change out in turn."""
    permissions.require_operator(by)
    _require_here(experiment)
    load_config(experiment.folder)  # so that the person who asked hears what is wrong with it
    measurement.require_change(experiment.folder)
    launcher.launch_picking(experiment.folder, PickingJob(kind="ablate"))
    audit.record(by, "experiment.ablation_asked", experiment)
    return experiment


def of(experiment: Experiment) -> Picking:
    folder = experiment.folder
    job = read_job(folder)  # first: a result that comes in between is then shown, and not missed
    is_measuring = lock.is_held(folder.measuring) or (job is not None and job.state == "running")
    ablation = documents.load(ablation_file(folder), Ablation)
    is_stale = False
    if ablation:
        receipt = receipts.of(folder, experiment.repository.root)
        is_stale = not ablation.is_of(folder, receipt.base_commit, receipt.best_commit)
    found = read_pick_from(folder)
    picked = _picked_row(experiment) if found else None
    return Picking(is_measuring, job, ablation, is_stale, picked, found.numbers if found else [])


def _picked_row(experiment: Experiment) -> Experiment | None:
    """It is brought up to date here, so that a pick which has ended never shows the figures of the one before."""
    projector.discover(experiment.project)
    folder = picked_folder(experiment.source)
    row = experiment.project.experiments.filter(flavor=folder.flavor, name=folder.name).first()
    if row:
        projector.sync(row)
    return row


def _require_here(experiment: Experiment) -> None:
    if experiment.remote:
        raise ConflictError(
            f"{experiment.name} has its files on the worker {experiment.worker}, and changes are picked only where "
            f"the project's repository has them. Take the commits of {experiment.branch} with `git cherry-pick`."
        )
