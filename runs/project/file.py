"""Reading and writing .pawl/project.toml."""

from pathlib import Path
from typing import Any

from runs import toml_schema
from runs.attempt.settings import PROJECT_FILE
from runs.errors import ConfigError, ConflictError
from runs.files.atomic import write_atomic
from runs.project.arrivals import ArrivalSettings
from runs.project.settings import ProjectSettings
from runs.project.user_files import UserFiles

_MISPLACED = {
    **dict.fromkeys(("title", "goal", "cards"), "belongs to one mission. Move it to that mission's file."),
    "objective": "belongs to one experiment. Move it to that experiment's config.toml.",
    "schedule": "belongs to one experiment. Move it to that experiment's config.toml, or write [[schedules]].",
    "agent": "is called [roles.worker] in this file. Rename it.",
}


class ProjectFileSettings(ProjectSettings, ArrivalSettings):
    """All that the file may hold."""


def project_text(root: Path, *, may_fetch: bool = True) -> str | None:
    """The project file as it is written, or None if there is none."""
    return UserFiles(root).read(PROJECT_FILE, may_fetch=may_fetch)


def read_project(root: Path, *, may_fetch: bool = True) -> dict[str, Any]:
    """The keys that runs inherit, checked, as they are written. Empty if there is no such file."""
    text = project_text(root, may_fetch=may_fetch)
    return parse_project(text, root / PROJECT_FILE) if text else {}


def read_settings(root: Path) -> ProjectFileSettings:
    """The whole project file, with its defaults. It calls no remote."""
    source = root / PROJECT_FILE
    return _checked(toml_schema.parse_toml(project_text(root, may_fetch=False) or "", source), source)


def parse_project(text: str, source: object) -> dict[str, Any]:
    """Check the text of a project file, and return the keys that runs inherit, as they are written."""
    keys = toml_schema.parse_toml(text, source)
    _checked(keys, source)
    return {key: value for key, value in keys.items() if key not in ArrivalSettings.model_fields}


def _checked(keys: dict[str, Any], source: object) -> ProjectFileSettings:
    for key, cause in _MISPLACED.items():
        if key in keys:
            raise ConfigError(cause, key, source=source)
    for key in ("gate", "setup", "teardown"):
        if isinstance(keys.get(key), dict):
            message = f'is no table in this file. Write {key} = "..." at the top, above the first table.'
            raise ConfigError(message, key, source=source)
    if isinstance(keys.get("schedules"), dict):
        raise ConfigError("is a list. Write [[schedules]], with two brackets.", "schedules", source=source)
    return toml_schema.validate_strictly(ProjectFileSettings, keys, source)


def write_project(root: Path, text: str) -> None:
    """Check the text and write it as the project file, unless there is one."""
    path = root / PROJECT_FILE
    parse_project(text, path)
    if project_text(root) is not None:
        raise ConflictError(f"{path}: the project file exists already, and is left as it is. Edit it there.")
    path.parent.mkdir(exist_ok=True)
    write_atomic(path, text.replace("\r\n", "\n").rstrip() + "\n")
