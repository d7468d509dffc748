"""Making and steering experiments. Each decides from the files, which are the truth, and then brings the row along."""

from pathlib import Path

from control.fleet import launcher, measuring, projector
from control.models import Experiment, Project, User
from control.services import audit
from runs.errors import ConflictError
from runs.experiment import commands, scaffold, verification
from runs.experiment.config import load_config, parse_config
from runs.experiment.folder import Folder
from runs.experiment.guidance import add_guidance
from runs.experiment.preflight import Options, preflight
from runs.experiment.status import Status, limit, standing
from runs.files.text import printable
from runs.git.repository import Repository


def create(project: Project, name: str, config: str, program: str, *, by: User) -> Experiment:
    audit.require_operator(by)
    folder = Folder(Repository.containing(Path(project.path)).root, name)
    parse_config(config, folder)
    scaffold.create(folder, config, printable(program).rstrip() + "\n")
    projector.discover(project)
    return _done(project.experiments.get(flavor=folder.flavor, name=name), by, "created")


def start(experiment: Experiment, *, by: User, fresh: bool = False, allow_dirty: bool = False) -> Experiment:
    audit.require_operator(by)
    _launch(experiment.folder, Options(fresh, allow_dirty))
    return _done(experiment, by, "started", "fresh" if fresh else "")


def resume(experiment: Experiment, *, by: User) -> Experiment:
    audit.require_operator(by)
    folder = experiment.folder
    if not commands.unpause(folder):
        if standing(folder).status is Status.NEW:
            raise ConflictError(f"{folder.name} has never run. Start it instead.")
        _launch(folder, Options(allow_dirty=True))
    return _done(experiment, by, "resumed")


def pause(experiment: Experiment, *, by: User) -> Experiment:
    audit.require_operator(by)
    commands.pause(experiment.folder)
    return _done(experiment, by, "paused")


def stop(experiment: Experiment, *, by: User, now: bool = True) -> Experiment:
    audit.require_operator(by)
    commands.stop(experiment.folder, now=now)
    return _done(experiment, by, "stopped")


def tell(experiment: Experiment, text: str, *, by: User) -> Experiment:
    audit.require_operator(by)
    add_guidance(experiment.folder, text, by.username)
    return _done(experiment, by, "guided", text)


def verify(experiment: Experiment, *, by: User) -> Experiment:
    """Start measuring the baseline against the best."""
    audit.require_operator(by)
    load_config(experiment.folder)  # so that the person who asked hears what is wrong with it
    verification.require_change(experiment.folder)
    measuring.launch(experiment.folder)
    return _done(experiment, by, "verified")


def _launch(folder: Folder, options: Options) -> None:
    found = standing(folder)
    if found.status is Status.RUNNING:
        raise ConflictError(f"{folder.name} is running already.")
    if found.state and found.status is Status.FINISHED and not options.fresh and (stop := limit(folder, found.state)):
        raise ConflictError(f"{folder.name} has finished: {stop.message}. Start it with fresh to run it again.")
    preflight(folder, options)  # the runner checks again; this way the person who asked hears why not
    launcher.launch(folder, options)


def _done(experiment: Experiment, by: User, action: str, detail: str = "") -> Experiment:
    audit.record(by, f"experiment.{action}", experiment, detail)
    projector.sync(experiment)
    return experiment
