"""A repository's project file while it is only a proposal: tried out, or saved together with a new run."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import tomli_w

from control.models import Experiment, Mission, Project, User
from control.services import audit, permissions
from runs.attempt.settings import PROJECT_FILE
from runs.experiment.settings.inherited import as_config_keys
from runs.project.file import parse_project, write_project
from runs.project.inheritance import Inheritance
from runs.toml_schema import parse_toml

Run = TypeVar("Run", Experiment, Mission)


def save_with(project: Project, proposal: str, make_run: Callable[[], Run], *, by: User) -> Run:
    """Save the proposal, if there is one, and make the run that inherits from it. If that is refused, it goes again."""
    permissions.require_operator(by)
    if not proposal:
        return make_run()
    path = Path(project.path, PROJECT_FILE)
    write_project(Path(project.path), proposal)
    try:
        run = make_run()
    except BaseException:
        path.unlink(missing_ok=True)
        with suppress(OSError):  # it holds other things
            path.parent.rmdir()
        raise
    audit.record(by, "project.file_saved", project.path)
    return run


def experiment_with(proposal: str, config: str) -> str:
    """A config that holds all that it would inherit from the proposal."""
    inherited = as_config_keys(parse_project(proposal, PROJECT_FILE))
    if not inherited:
        return config
    return tomli_w.dumps(Inheritance(inherited).under(parse_toml(config, "The form")))
