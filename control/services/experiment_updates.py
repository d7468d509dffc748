"""Bringing the target into an experiment's branch, at a person's word."""

from control.delivery import experiment_merges, standing
from control.models import Experiment, User
from control.services import audit, permissions
from runs.errors import PawlError
from runs.experiment import updating


def update_experiment(experiment: Experiment, *, by: User) -> bool:
    """Merge the target as it is now. Returns whether the branch holds it yet: a long gate or a live run goes on."""
    permissions.require_operator(by)
    name, commit = standing.fetch_target_of(experiment)
    what = f"{name} at {commit[:10]}"
    try:
        if not updating.is_needed(experiment.source, commit, name):
            return True
        is_merged = experiment_merges.merge(experiment, commit, name)
    except PawlError:
        audit.record(by, "experiment.update_refused", experiment, what)
        raise
    finally:
        standing.look(experiment)
    audit.record(by, "experiment.updated" if is_merged else "experiment.update_requested", experiment, what)
    return is_merged
