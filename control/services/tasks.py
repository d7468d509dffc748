"""Starting a mission from a sentence. All else comes from the repository's project file."""

from pathlib import Path
from typing import Any

import tomli_w
from django.utils.text import Truncator

from control.captain.proposals import new_key
from control.models import Mission, Project, User
from control.services import missions, permissions
from runs.attempt.settings import PROJECT_FILE
from runs.errors import ConfigError
from runs.files.text import printable
from runs.git.repository import Repository
from runs.project.file import read_project

_TITLE_CHARS = 72  # it becomes a commit's subject
_MOST_CHARS = 100_000


def start(project: Project, text: str, *, by: User, plans_first: bool = False) -> Mission:
    """Submit a mission whose one card is `text`. With `plans_first` it is a goal, for which cards are proposed."""
    permissions.require_operator(by)
    definition = definition_of(text, plans_first=plans_first)
    return missions.submit(project, definition, by=by, source=file_with_a_worker(project))


def definition_of(text: str, *, plans_first: bool = False) -> str:
    """The TOML of such a mission."""
    words = printable(text).strip()
    if not words:
        raise ConfigError('There is nothing to do. Say what is wanted, such as "fix the flaky test".')
    if len(words) > _MOST_CHARS:
        raise ConfigError(f"The text has over {_MOST_CHARS:,} characters. Commit it as a file, and name that instead.")
    title = Truncator(" ".join(words.partition("\n")[0].split())).chars(_TITLE_CHARS)
    keys: dict[str, Any] = {"title": title}
    if plans_first:
        keys["goal"] = words
    else:
        keys["cards"] = [{"key": new_key(title, ()), "title": title, "brief": words}]
    return tomli_w.dumps(keys)


def file_with_a_worker(project: Project) -> Path:
    """The path of the project file, which must name the agent that does the work."""
    root = Repository.containing(Path(project.path)).root
    path = root / PROJECT_FILE
    if not path.exists():
        raise ConfigError("there is no such file, so no agent is named. `pawl init` there proposes one.", source=path)
    if "worker" not in read_project(root).get("roles", {}):
        raise ConfigError('it names no agent. Add [roles.worker], with a line such as preset = "claude".', source=path)
    return path
