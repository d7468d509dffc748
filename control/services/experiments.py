"""Making and steering experiments. Each decides from the files, which are the truth, and then brings the row along."""

from contextlib import nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import F
from django.utils import timezone

from control.fleet import jobs, launcher, projector, scheduler, steering
from control.models import Experiment, Project, Removal, User, Worker
from control.notifications.experiments import announce_ending
from control.services import audit, permissions
from runs.errors import ConfigError, ConflictError
from runs.experiment import commands
from runs.experiment.records import errands
from runs.experiment.records.errands import ErrandKind
from runs.experiment.records.folder import Folder
from runs.experiment.records.notes import read_notes
from runs.experiment.records.requests import StopRequest
from runs.experiment.results.status import Status, read_status
from runs.experiment.settings import inherited, scaffold
from runs.experiment.settings.config import load_config, parse_config
from runs.experiment.settings.preflight import Options, fetch_target_of, read_program, require_committed
from runs.files.text import printable, read_text
from runs.git import remote
from runs.git.repository import Repository
from runs.project.file import project_text
from runs.project.inheritance import Inheritance
from runs.project.target import implied_target


def create(project: Project, name: str, config: str, program: str, *, by: User) -> Experiment:
    permissions.require_operator(by)
    folder = Folder(Repository.containing(Path(project.path)).root, name)
    parse_config(config, folder, inheritance=inherited.from_project(folder))
    scaffold.create(folder, config, printable(program).rstrip() + "\n")
    Removal.objects.of(folder).update(config_hash="")
    return _done(projector.row_of(project, folder), by, "created")


def start(experiment: Experiment, *, by: User, fresh: bool = False, allow_dirty: bool = False) -> Experiment:
    permissions.require_operator(by)
    _launch(experiment, Options(fresh, allow_dirty))
    return _done(experiment, by, "started", "fresh" if fresh else "")


def resume(experiment: Experiment, *, by: User) -> Experiment:
    permissions.require_operator(by)
    if experiment.remote and experiment.request == StopRequest.PAUSE:
        steer(experiment, "unpause")
    elif experiment.remote or not commands.unpause(experiment.folder):
        if not experiment.remote and read_status(experiment.folder).status is Status.NEW:
            raise ConflictError(f"{experiment.name} has never run. Start it instead.")
        _launch(experiment, Options(allow_dirty=True))
    return _done(experiment, by, "resumed")


def pause(experiment: Experiment, *, by: User) -> Experiment:
    permissions.require_operator(by)
    _require_remotely(experiment, "pause", Status.RUNNING)
    steer(experiment, "pause")
    return _done(experiment, by, "paused")


def stop(experiment: Experiment, *, by: User, now: bool = True) -> Experiment:
    permissions.require_operator(by)
    if not _leave_the_queue(experiment):
        _require_remotely(experiment, "stop", Status.RUNNING, Status.QUEUED, Status.PAUSED, Status.CRASHED)
        steer(experiment, "stop", now=now)
    return _done(experiment, by, "stopped")


def tell(experiment: Experiment, text: str, *, by: User) -> Experiment:
    permissions.require_operator(by)
    if not text.strip():
        raise ConfigError("The guidance is empty. Say what the agent should do.", "text")
    steer(experiment, "tell", text=printable(text), author=by.username)
    return _done(experiment, by, "guided", text)


def retest(experiment: Experiment, number: int, *, by: User) -> Experiment:
    """Have an attempt measured again. A live run does that next; any other is started for that alone."""
    permissions.require_operator(by)
    errands.require_possible(experiment.folder, ErrandKind.RETEST, number)
    projector.sync(experiment)
    options = Options(allow_dirty=True, only_retests=True)
    if not (experiment.is_live or experiment.remote):
        steering.require_startable(experiment.source, options)  # first, so that a refusal leaves no errand
    arguments = None if experiment.is_live else _start_arguments(experiment, options)
    with transaction.atomic() if experiment.remote else nullcontext():  # a worker gets both commands, or neither
        steer(experiment, "retest", number=number)
        if arguments:
            _launch_with(experiment, options, arguments)
    return _done(experiment, by, "retest_asked", f"attempt {number}")


def build_on(experiment: Experiment, number: int, *, by: User) -> Experiment:
    """Have the next attempt start from an earlier one's change."""
    permissions.require_operator(by)
    errands.require_possible(experiment.folder, ErrandKind.BUILD_ON, number)
    steer(experiment, "build-on", number=number)
    return _done(experiment, by, "build_on_asked", f"attempt {number}")


def verify(experiment: Experiment, *, by: User) -> Experiment:
    """Start measuring the baseline against the best."""
    permissions.require_operator(by)
    if experiment.remote and experiment.headline.best_commit not in ("", experiment.best_commit):
        raise ConflictError(
            f"{experiment.branch} has moved since the worker {experiment.worker} left it, and a worker measures only "
            f"its own copy. The receipt's last section says how to compare the two commits by hand."
        )
    steer(experiment, "verify")
    return _done(experiment, by, "verified")


def steer(experiment: Experiment, action: str, **arguments: Any) -> None:
    """Carry out a command at once if the files are on this machine, or else leave it for the worker that has them."""
    if not experiment.remote:
        steering.obey(experiment.folder, action, arguments)
        return
    with transaction.atomic():
        experiment.commands.create(action=action, arguments=arguments)
        jobs.send(experiment.worker, "experiment", pk=experiment.pk)


def _launch(experiment: Experiment, options: Options) -> None:
    _launch_with(experiment, options, _start_arguments(experiment, options))
    Experiment.objects.filter(pk=experiment.pk).update(dismissed_at=None)


def _start_arguments(experiment: Experiment, options: Options) -> dict[str, Any]:
    """Those of the command that starts it. This may call the remote, so no transaction should be open."""
    options = replace(options, target_commit=_fetch_target(experiment, options))
    arguments = asdict(options)
    if experiment.remote or (jobs.is_fleet() and not experiment.source.state.exists()):
        arguments |= _for_another_machine(experiment, options)
    return arguments


def _launch_with(experiment: Experiment, options: Options, arguments: dict[str, Any]) -> None:
    options = replace(options, target_commit=arguments["target_commit"])
    if "remote" not in arguments:
        steering.require_startable(experiment.source, options)
        workers = list(Worker.objects.all())
        labels = load_config(experiment.source, inheritance=_inheritance(experiment, options)).experiment.labels
        worker = scheduler.WorkerPool(workers, timezone.now()).seat(labels, built_in_only=True)
        if (worker or not (workers or labels or jobs.is_fleet())) and not experiment.commands.exists():
            launcher.launch(experiment.source, options)
            Experiment.objects.filter(pk=experiment.pk).update(worker=worker.name if worker else "")
            Worker.objects.filter(pk=worker.pk if worker else 0).update(dealt_at=timezone.now())
            return
    with transaction.atomic():
        idle = Experiment.objects.filter(pk=experiment.pk).exclude(status__in=(Status.QUEUED, Status.RUNNING))
        message = "it starts when a worker has room"
        if not idle.update(is_queued=True, status=Status.QUEUED, status_message=message, revision=F("revision") + 1):
            raise ConflictError(f"{experiment.name} is running or queued already.")
        experiment.commands.create(action="start", arguments=arguments)


def _has_begun(experiment: Experiment) -> bool:
    """Whether a run has got past its baseline, and so has its starting commit and its settings."""
    if experiment.iterations_completed or experiment.iter_in_progress:
        return True
    return experiment.source.state.exists() and bool(Repository(experiment.source.root).tip(experiment.branch))


def _inheritance(experiment: Experiment, options: Options) -> Inheritance:
    """What this start takes from the project file."""
    if _has_begun(experiment) and not options.fresh:
        return inherited.in_force(experiment.folder)
    return inherited.from_project(experiment.source)


def _fetch_target(experiment: Experiment, options: Options) -> str:
    """The commit that a first run starts from, if it has a target. Only the server knows the project's remote."""
    source = experiment.source
    if _has_begun(experiment) or Repository(source.root).tip(source.branch):
        return ""
    inheritance = _inheritance(experiment, options)
    config = load_config(source, inheritance=inheritance)
    return fetch_target_of(source, config, inheritance, experiment.project.remote) if config.target else ""


def _for_another_machine(experiment: Experiment, options: Options) -> dict[str, Any]:
    """All that a worker needs in order to run it with no shared disk. Empty if the project has no remote."""
    source = experiment.source
    repository = Repository(source.root)
    url = experiment.remote or remote.url_of(repository, experiment.project.remote)
    if not url:
        return {}
    if experiment.status == Status.FINISHED and not (options.fresh or options.only_retests):
        raise ConflictError(f"{experiment.name} has finished. Start it with fresh to run it again.")
    config = load_config(source, inheritance=_inheritance(experiment, options))
    files = {source.config.name: read_text(source.config), source.program.name: read_program(source)}
    if not experiment.remote and source.guidance.exists():
        files[source.guidance.name] = printable(source.guidance.read_text(encoding="utf-8-sig", errors="replace"))
    if not experiment.remote and source.notes.exists():
        files[source.notes.name] = read_notes(source)
    base = repository.tip(source.branch) or options.target_commit or repository.head()
    if not experiment.iterations_completed:
        require_committed(repository, config.holdout.hidden(source.root), options.given(config), [])
        remote.push(repository, url, base, f"refs/pawl/experiments/{experiment.pk}/base-{base}")
    project = project_text(source.root) or ""
    return {"remote": url, "base": base, "files": files, "project": project, "began_on": implied_target(repository)}


@transaction.atomic
def _leave_the_queue(experiment: Experiment) -> bool:
    queued = Experiment.objects.filter(pk=experiment.pk, is_queued=True)
    if not queued.update(is_queued=False, status=Status.STOPPED, status_message=""):
        return False
    experiment.commands.filter(action="start").delete()
    if experiment.remote:  # no files here will give the row another status
        announce_ending(Experiment.objects.get(pk=experiment.pk), timezone.now(), was_under_way=False)
    return True


def _require_remotely(experiment: Experiment, action: str, *statuses: Status) -> None:
    """Check the status by the row: a worker elsewhere can't refuse in time for the person who asked to hear it."""
    if experiment.remote and experiment.status not in statuses:
        raise ConflictError(
            f"{experiment.name} is not running (it is {experiment.status}), so there is nothing to {action}."
        )


def _done(experiment: Experiment, by: User, action: str, detail: str = "") -> Experiment:
    audit.record(by, f"experiment.{action}", experiment, detail)
    projector.sync(experiment)
    return experiment
