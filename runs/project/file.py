"""Reading and writing .pawl/project.toml."""

from pathlib import Path
from typing import Any

from runs import toml_schema
from runs.attempt.settings import PROJECT_FILE
from runs.errors import ConfigError, ConflictError
from runs.files.atomic import write_atomic
from runs.project.settings import ProjectSettings
from runs.project.user_files import UserFiles

_MISPLACED = {
    **dict.fromkeys(("title", "goal", "cards"), "belongs to one mission. Move it to that mission's file."),
    **dict.fromkeys(("objective", "schedule"), "belongs to one experiment. Move it to that experiment's config.toml."),
    "agent": "is called [roles.worker] in this file. Rename it.",
}


def project_text(root: Path, *, may_fetch: bool = True) -> str | None:
    """The project file as it is written, or None if there is none."""
    return UserFiles(root).read(PROJECT_FILE, may_fetch=may_fetch)


def read_project(root: Path, *, may_fetch: bool = True) -> dict[str, Any]:
    """The project file's keys, checked, as they are written. Empty if there is no such file."""
    text = project_text(root, may_fetch=may_fetch)
    return parse_project(text, root / PROJECT_FILE) if text else {}


def parse_project(text: str, source: object) -> dict[str, Any]:
    """Check the text of a project file, and return its keys as they are written."""
    keys = toml_schema.parse_toml(text, source)
    for key, cause in _MISPLACED.items():
        if key in keys:
            raise ConfigError(cause, key, source=source)
    for key in ("gate", "setup", "teardown"):
        if isinstance(keys.get(key), dict):
            message = f'is no table in this file. Write {key} = "..." at the top, above the first table.'
            raise ConfigError(message, key, source=source)
    toml_schema.validate_strictly(ProjectSettings, keys, source)
    return keys


def write_project(root: Path, text: str) -> None:
    """Check the text and write it as the project file, unless there is one."""
    path = root / PROJECT_FILE
    parse_project(text, path)
    if project_text(root) is not None:
        raise ConflictError(f"{path}: the project file exists already, and is left as it is. Edit it there.")
    path.parent.mkdir(exist_ok=True)
    write_atomic(path, text.replace("\r\n", "\n").rstrip() + "\n")
