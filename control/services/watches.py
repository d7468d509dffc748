"""Starting a watch of an experiment's gain on its target."""

from control.models import Experiment, User
from control.models.commands import CommandAction
from control.services import audit, experiments, permissions
from runs.errors import ConflictError
from runs.experiment.watching import watcher
from runs.files import lock


def start(experiment: Experiment, *, by: User) -> Experiment:
    """Start one watch, in a process of its own. Its result comes in the experiment's watches."""
    permissions.require_operator(by)
    if is_running(experiment):
        raise ConflictError(f"{experiment.name} is being watched already. Wait for that to end.")
    if experiment.remote:  # its worker can't refuse in time for the person who asked to hear it
        watcher.require_watchable(experiment.folder)
    experiments.steer(experiment, CommandAction.WATCH, remote=experiment.remote or experiment.project.remote)
    audit.record(by, "experiment.watched", experiment)
    return experiment


def is_running(experiment: Experiment) -> bool:
    """Whether a watch is at work, or waits for its worker. A worker elsewhere itself refuses a second one."""
    return lock.is_held(experiment.home.watching) or experiment.commands.filter(action=CommandAction.WATCH).exists()
