"""Carrying out a check's request, and writing down what comes of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

from runs.card.checking import check_mission
from runs.check.folder import CheckFolder, CheckMessage, CheckRequest, CheckVerdict, ExperimentToCheck
from runs.errors import InterruptError, PawlError, explain
from runs.experiment.checking import check_experiment
from runs.experiment.records.folder import Folder
from runs.experiment.settings.preflight import Options, preflight
from runs.files import documents, journal
from runs.files.text import printable, read_text
from runs.git.repository import Repository
from runs.process.secrets import Secrets


@dataclass(frozen=True, kw_only=True)
class DraftFolder(Folder):
    """An experiment that doesn't exist yet. Its files are in the check's folder, and not in the repository."""

    check: CheckFolder

    @cached_property
    def path(self) -> Path:
        return self.check.path / "draft"

    @property
    def held_out_logs(self) -> Path:
        return self.check.logs / "holdout"


def run(folder: CheckFolder, must_stop: Callable[[], bool]) -> None:
    """Run the check to its end, and write its verdict."""
    try:
        _check(folder, must_stop)
        verdict = CheckVerdict(state="done")
    except InterruptError:
        verdict = CheckVerdict(state="stopped")
    except (PawlError, OSError) as error:
        verdict = CheckVerdict(state="failed", reason=_for_the_page(folder, explain(error)))
    documents.save(folder.verdict, verdict, durable=False)


def _check(folder: CheckFolder, must_stop: Callable[[], bool]) -> None:
    request = CheckRequest.model_validate_json(read_text(folder.request))
    root = Path(request.repository)
    say = partial(_tell, folder, is_warning=False)
    warn = partial(_tell, folder, is_warning=True)
    folder.logs.mkdir()
    if request.experiment:
        context = preflight(_experiments_folder(root, request.experiment, folder), Options(allow_dirty=True))
        check_experiment(context, must_stop, folder.logs, say, warn)
    elif mission := request.mission:
        check_mission(Repository(root), mission.definition, mission.base, must_stop, folder.logs, say, warn)


def _experiments_folder(root: Path, experiment: ExperimentToCheck, check: CheckFolder) -> Folder:
    if experiment.draft is None:
        return Folder(root, experiment.name, experiment.flavor)
    draft = DraftFolder(root, experiment.name, check=check)
    draft.path.mkdir()
    draft.config.write_text(experiment.draft, encoding="utf-8")
    draft.program.touch()
    return draft


def _tell(folder: CheckFolder, text: str, *, is_warning: bool) -> None:
    message = CheckMessage(text=_for_the_page(folder, text), is_warning=is_warning)
    journal.append(folder.messages, message, durable=False)


def _for_the_page(folder: CheckFolder, text: str) -> str:
    """Without secrets, or the paths of files that will be gone when it is read."""
    text = text.replace(f"{folder.path}/draft/config.toml: ", "").replace(f"{folder.logs}/", "")
    return Secrets().redact(printable(text))
