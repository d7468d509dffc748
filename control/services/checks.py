"""The Check button: trying the checks of an experiment or a mission, with no agent and no run."""

from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from uuid import UUID, uuid4

from control.captain import new_mission
from control.fleet import launcher
from control.models import Experiment, Project, User
from control.services import audit, permissions, project_files
from runs.check.folder import CheckFolder, CheckMessage, CheckRequest, CheckVerdict, ExperimentToCheck, MissionToCheck
from runs.errors import ConflictError
from runs.experiment.records.folder import Folder
from runs.experiment.results.status import Status
from runs.experiment.settings.config import parse_config
from runs.files import documents, journal
from runs.files.text import excerpt

_BYTES_A_STREAM = 6000


@dataclass(frozen=True)
class CheckProgress:
    """What a check has said and printed so far. It has a verdict once it has ended."""

    verdict: CheckVerdict | None
    messages: list[CheckMessage] = field(default_factory=list)
    output: dict[str, str] = field(default_factory=dict)  # the end of each log, by its path among the logs
    latest_log: str = ""  # the one written last, even if it is empty: that of the command in hand
    is_stopping: bool = False

    @property
    def warnings(self) -> int:
        return sum(message.is_warning for message in self.messages)


def check_experiment(experiment: Experiment, *, by: User) -> UUID:
    """Start checking an experiment as its files are now, and return the check's key."""
    permissions.require_operator(by)
    if experiment.status in (Status.RUNNING, Status.QUEUED):
        raise ConflictError(f"{experiment.name} is {experiment.status}, and a check would disturb it. Stop it first.")
    folder = experiment.source
    subject = ExperimentToCheck(name=folder.name, flavor=folder.flavor)
    return _start(CheckRequest(repository=str(folder.root), experiment=subject), by, f"the experiment {folder.name}")


def check_new_experiment(project: Project, name: str, config: str, *, by: User, proposal: str = "") -> UUID:
    """The same for a config that isn't saved yet, and perhaps inherits from a project file that isn't either."""
    permissions.require_operator(by)
    config = project_files.experiment_with(proposal, config)
    parse_config(config, Folder(Path(project.path), name))
    subject = ExperimentToCheck(name=name, draft=config)
    return _start(CheckRequest(repository=project.path, experiment=subject), by, "a new experiment")


def check_new_mission(
    project: Project, text: str, *, by: User, proposal: str = "", source: object = "The mission"
) -> UUID:
    """The same for a mission's TOML. `source` names that text in errors."""
    permissions.require_operator(by)
    checked = new_mission.check(project, text, source, proposal)
    subject = MissionToCheck(definition=checked.definition, base=checked.base)
    return _start(CheckRequest(repository=project.path, mission=subject), by, "a new mission")


def stop(key: UUID, *, by: User) -> None:
    """Ask a check to stop, if it is still there."""
    permissions.require_operator(by)
    with suppress(FileNotFoundError):
        CheckFolder.of(key).stop.touch()


def watch(key: UUID, *, by: User) -> CheckProgress:
    """Read a check's progress, which keeps it going. Reading its verdict removes it."""
    permissions.require_operator(by)
    folder = CheckFolder.of(key)
    try:
        folder.note_watched()
    except FileNotFoundError:
        return CheckProgress(CheckVerdict(state="stopped", reason="No page was watching it."))
    verdict = None if folder.is_running else _verdict(folder)
    messages = [message for message, _ in journal.read(folder.messages, CheckMessage)]
    logs = _ends_of_logs(folder)
    output = {name: text for name, text in logs.items() if text}
    progress = CheckProgress(verdict, messages, output, next(reversed(logs), ""), is_stopping=folder.stop.exists())
    if verdict:
        folder.discard()
    return progress


def _start(request: CheckRequest, by: User, what: str) -> UUID:
    _remove_those_of_the_dead()
    key = uuid4()
    folder = CheckFolder.of(key)
    folder.path.mkdir(parents=True)
    documents.save(folder.request, request, durable=False)
    launcher.launch_check(folder)
    audit.record(by, "project.checked", request.repository, what)
    return key


def _remove_those_of_the_dead() -> None:
    """A check removes its own folder, unless its process was killed."""
    for folder in CheckFolder.all():
        if folder.request.exists() and folder.is_abandoned and not folder.is_running:
            folder.discard()


def _verdict(folder: CheckFolder) -> CheckVerdict:
    """Of a check that has ended."""
    if verdict := documents.load(folder.verdict, CheckVerdict):
        return verdict
    last_words = excerpt(folder.path / "runner.log", 2000, from_end=True)
    return CheckVerdict(state="failed", reason=f"Its process died before it had a verdict. Check again.\n{last_words}")


def _ends_of_logs(folder: CheckFolder) -> dict[str, str]:
    """The end of each log, with the one that was written last at the end."""
    written = {}
    for path in (*folder.logs.rglob("*.stdout"), *folder.logs.rglob("*.stderr")):
        with suppress(FileNotFoundError):
            written[path] = path.stat().st_mtime_ns
    ends = {path: excerpt(path, _BYTES_A_STREAM, from_end=True) for path in sorted(written, key=written.__getitem__)}
    return {str(path.relative_to(folder.logs)): text.rstrip() for path, text in ends.items()}
