"""What an experiment takes from the project file, and the copy of that which its run keeps."""

from typing import Any

import tomli_w

from runs.attempt.settings import PROJECT_FILE, CheckoutSettings
from runs.errors import PawlError, explain
from runs.experiment.records.folder import Folder
from runs.files.atomic import write_atomic
from runs.files.text import read_text
from runs.project.file import read_project
from runs.project.inheritance import Inheritance
from runs.toml_schema import parse_toml

_WRITTEN_AS = {"agent": "roles.worker"}
_TABLE_AND_KEY = {
    "gate": ("gate", "command"),
    "gate_timeout": ("gate", "timeout"),
    "setup": ("setup", "command"),
    "setup_timeout": ("setup", "timeout"),
    "teardown": ("teardown", "command"),
    "teardown_timeout": ("teardown", "timeout"),
    "keep_paths": ("iteration", "keep_paths"),
}
_HEADER = f"# What this run took from {PROJECT_FILE} as it began. A key in config.toml wins.\n\n"


def as_config_keys(project: dict[str, Any]) -> dict[str, Any]:
    """The keys of a project file that an experiment inherits, laid out as in config.toml."""
    keys = {name: project[name] for name in CheckoutSettings.model_fields if name in project}
    for name, (table, key) in _TABLE_AND_KEY.items():
        if name in project:
            keys.setdefault(table, {})[key] = project[name]
    if worker := project.get("roles", {}).get("worker"):
        keys["agent"] = worker
    return keys


def from_project(folder: Folder, *, may_fetch: bool = True) -> Inheritance:
    """What a run that began now would inherit."""
    keys = as_config_keys(read_project(folder.root, may_fetch=may_fetch))
    return Inheritance(keys, folder.root / PROJECT_FILE, _WRITTEN_AS)


def in_force(folder: Folder) -> Inheritance:
    """What the run stored as it began or, before any has begun, what the project file gives. Calls no remote."""
    if folder.inherited.exists():
        return Inheritance(parse_toml(read_text(folder.inherited), folder.inherited), folder.inherited)
    return Inheritance() if folder.state.exists() else from_project(folder, may_fetch=False)


def store(folder: Folder, inheritance: Inheritance) -> None:
    """Keep what the run inherits, so that a later change to the project file leaves the run as it is."""
    if inheritance.keys or folder.inherited.exists():
        write_atomic(folder.inherited, _HEADER + tomli_w.dumps(inheritance.keys))


def changes_since(folder: Folder, stored: Inheritance) -> list[str]:
    """A warning, if the project file no longer says what the run took from it."""
    try:
        now = from_project(folder).keys
    except (PawlError, OSError) as error:
        return [f"{explain(error)} The run goes on with what it began with."]
    changed = [_WRITTEN_AS.get(key, key) for key in now | stored.keys if now.get(key) != stored.keys.get(key)]
    if not changed:
        return []
    return [
        f"{PROJECT_FILE} has changed ({', '.join(changed)}), and the run goes on with what it began with. "
        f"`pawl run {folder.name} --fresh` takes up the change."
    ]
