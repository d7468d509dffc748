"""Dismissing a failed run, and removing a run or a repository."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path

from django.db import transaction
from django.db.models import F, Model
from django.utils import timezone

from control.fleet import forgetting, projector, removed_files
from control.models import Artifact, Experiment, Mission, Project, Removal, User
from control.models.removals import config_hash
from control.services import audit, permissions
from control.services.removal_plans import Removable, RemovalPlan, plan_of, runs_of, work_in_hand
from runs.errors import ConflictError, explain
from runs.files import lock
from runs.files.remove import remove as remove_path
from runs.git.slots import Pool
from runs.home import pawl_home
from runs.process import descendants


def dismiss(run: Experiment | Mission, *, by: User, undo: bool = False) -> None:
    """Put a failure out of sight until the run fails again, or with `undo` show it again."""
    permissions.require_operator(by)
    with transaction.atomic():
        _lock(run)
        if not (undo or run.has_failed):
            raise ConflictError(f"{run} has not failed (it is {run.status}), so there is nothing to dismiss.")
        if run.is_dismissed == undo:
            run.dismissed_at = None if undo else timezone.now()
            type(run).objects.filter(pk=run.pk).update(dismissed_at=run.dismissed_at, revision=F("revision") + 1)
            audit.record(by, f"{run._meta.model_name}.{'undismissed' if undo else 'dismissed'}", run)


def remove(thing: Removable, *, by: User) -> RemovalPlan:
    """Remove it for good, and say what went. Files that can't be deleted are named among what stays."""
    permissions.require_operator(by)
    experiments = [run for run in runs_of(thing) if isinstance(run, Experiment)]
    for experiment in experiments:
        projector.sync(experiment)  # so that all it has spent is in the rows
    plan = plan_of(thing)
    if plan.refusal:
        raise ConflictError(plan.refusal)
    tracked = removed_files.tracked_in(thing.source) if isinstance(thing, Experiment) else []
    with _keeping_runners_out(experiments):
        removals, in_home = _delete_rows(thing, plan, by)
        try:
            _delete_files(thing, removals, in_home, tracked)
        except OSError as error:
            return replace(plan, stays=[*plan.stays, f"Files that can't be deleted. {explain(error)}"])
    return plan


def _lock(run: Model) -> None:
    run.refresh_from_db(from_queryset=type(run)._default_manager.select_for_update())


@contextmanager
def _keeping_runners_out(experiments: list[Experiment]) -> Iterator[None]:
    """Hold their locks, and end what crashed runners have left. A shared lock doesn't make a run look alive."""
    with ExitStack() as locks:
        for folder in (experiment.home for experiment in experiments if experiment.home.lock.exists()):
            held = lock.acquire(folder.lock, patience=1, shared=True)
            if not held:
                raise ConflictError(f"{folder.name} is running. Stop it first.")
            locks.enter_context(held)
            descendants.end(partial(descendants.tagged, folder.tag))
        yield


@transaction.atomic
def _delete_rows(thing: Removable, plan: RemovalPlan, by: User) -> tuple[list[Removal], list[Path]]:
    """Returns the notes of the removed runs, and the folders in PAWL_HOME that only their rows named."""
    row = type(thing).objects.select_for_update().filter(pk=thing.pk).first()
    if row is None:
        raise ConflictError(f"{plan.name} has been removed already.")
    audit.record(
        by, f"{row._meta.model_name}.removed", row.path if isinstance(row, Project) else row, " ".join(plan.goes)
    )
    removals = []
    in_home = []
    for run in runs_of(row):
        _lock(run)
        if reason := work_in_hand(run):
            raise ConflictError(reason)
        mirror = f"{run._meta.model_name}-{run.pk}"
        in_home += [pawl_home() / "mirror" / mirror, *(inquiry.folder.path for inquiry in run.inquiries.all())]
        Artifact.objects.filter(folder__startswith=f"{mirror}/").delete()
        forgetting.keep_spend(run)
        removals.append(_note(run, is_to_stay_away=run is row))
    row.delete()
    return removals, in_home


def _note(run: Experiment | Mission, *, is_to_stay_away: bool) -> Removal:
    if isinstance(run, Mission):
        return Removal.objects.create(root=run.project.path, mission_number=run.pk)
    return Removal.objects.create(
        root=run.project.path,
        name=run.name,
        flavor=run.flavor,
        clone=run.cloned.root.name if run.remote and run.clone else "",
        config_hash=config_hash(run.source) if is_to_stay_away else "",
    )


def _delete_files(thing: Removable, removals: list[Removal], in_home: list[Path], tracked: list[str]) -> None:
    if isinstance(thing, Experiment):
        removed_files.delete_folder(thing.source, tracked)
        if not thing.source.config.exists():  # so that the same config can be written there again
            Removal.objects.of(thing.source).update(config_hash="")
    for removal in removals:
        removed_files.delete_from_home(removal)
    for path in in_home:
        remove_path(path)
    if isinstance(thing, Project):
        Pool(Path(thing.path)).free()
