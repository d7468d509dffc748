"""Merging a commit into an experiment's branch. Its runner does that, wherever its files are."""

from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from control.fleet import jobs, projector, remote_experiments, steering
from control.models import Experiment
from control.models.commands import CommandAction
from runs.errors import ConflictError
from runs.experiment import updating
from runs.experiment.records import updates
from runs.experiment.results.status import read_status
from runs.experiment.running.merging import is_done, require_tip
from runs.files import lock
from runs.git import remote
from runs.git.divergence import holds
from runs.git.repository import Repository
from runs.git.rewrites import Rewrite

_PATIENCE = 20.0  # seconds, with a runner that does nothing else
_REFUSAL_STANDS = timedelta(minutes=10)


def bring_in(experiment: Experiment, commit: str, name: str) -> bool:
    """Do `merge`, unless the commit has just been refused: then raise that again, and run no gate.

    So a caller that was told False can ask again later, and hears how it went.
    """
    _require_not_just_refused(experiment, commit)
    return merge(experiment, commit, name)


def replay(experiment: Experiment, rewrite: Rewrite, name: str) -> bool:
    """Have the runner put the new work on top of `name`, and gate it. It answers as `bring_in` does."""
    if experiment.remote:
        raise ConflictError("the experiment is on a worker.")
    repository = Repository(experiment.source.root)
    _require_not_just_refused(experiment, rewrite.onto, rewrite.since)
    experiment.refresh_from_db()
    try:
        _merge_here(experiment, rewrite.onto, name, len(updates.ended(experiment.folder)), rewrite.since)
    finally:
        projector.sync(experiment)
    return is_done(repository, require_tip(experiment.source, repository), rewrite.onto, rewrite.since)


def merge(experiment: Experiment, commit: str, name: str) -> bool:
    """Merge a commit that the project's repository has, by fast-forward if possible, and gate the result.

    Returns whether the branch holds it. If it doesn't yet, the runner goes on, and the row's `latest_update` says how
    that ends. Raises ConflictError for a conflict or a red gate. No transaction may be open.
    """
    if not updating.is_needed(experiment.source, commit, name):
        return True
    experiment.refresh_from_db()
    earlier = len(updates.ended(experiment.folder))
    try:
        if experiment.remote:
            _merge_on_its_worker(experiment, commit, name, earlier)
        else:
            _merge_here(experiment, commit, name, earlier)
    finally:
        projector.sync(experiment)
    return _holds(experiment, commit)


def _require_not_just_refused(experiment: Experiment, commit: str, since: str = "") -> None:
    tip = Repository(experiment.source.root).tip(experiment.branch)
    ended = reversed(updates.ended(experiment.folder))
    last = next((each for each in ended if (each.commit, each.since) == (commit, since)), None)
    if last and last.outcome == "refused" and last.tip == tip and timezone.now() - last.at < _REFUSAL_STANDS:
        raise ConflictError(last.message)


def _merge_here(experiment: Experiment, commit: str, name: str, earlier: int, since: str = "") -> None:
    folder = experiment.source
    updating.ask(folder, commit, name, since)
    if not experiment.is_queued and updating.is_left_by_the_run(folder, commit):
        steering.start_updates(folder)
        is_over = updating.wait_until(lambda: not lock.is_held(folder.lock), _PATIENCE)
        if is_over and updates.is_asked(folder, commit):
            updates.withdraw(folder, commit)
            raise ConflictError(f"The runner ended before it updated {folder.branch}: {read_status(folder).message}")
    updating.require_unrefused(folder, [commit], earlier)


def _merge_on_its_worker(experiment: Experiment, commit: str, name: str, earlier: int) -> None:
    """The worker's clone gets what people have committed to the project's branch first, so that this can follow it."""
    repository = Repository(experiment.source.root)
    best = experiment.best_commit or experiment.base_commit
    remote_experiments.fetch_best(experiment)
    tip = repository.tip(experiment.branch) or best
    wanted = {} if repository.resolve(best) and holds(repository, best, tip) else {tip: "the project's branch"}
    wanted[commit] = name
    for each in wanted:
        remote.push(repository, experiment.remote, each, f"refs/pawl/experiments/{experiment.pk}/update-{each}")
    with transaction.atomic():
        for each, called in wanted.items():
            arguments = {"commit": each, "name": called, "is_queued": experiment.is_queued}
            experiment.commands.create(action=CommandAction.UPDATE, arguments=arguments)
        jobs.send(experiment.worker, "experiment", pk=experiment.pk)

    def has_arrived() -> bool:
        updating.require_unrefused(experiment.folder, list(wanted), earlier)
        return _holds(experiment, commit)

    updating.wait_until(has_arrived, updating.PATIENCE_WITH_A_RUN if experiment.is_live else _PATIENCE)


def _holds(experiment: Experiment, commit: str) -> bool:
    repository = Repository(experiment.source.root)
    tip = repository.tip(experiment.branch)
    return tip is not None and holds(repository, tip, commit)
