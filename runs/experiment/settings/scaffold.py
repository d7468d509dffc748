"""Making a new experiment's folder."""

from typing import Any

from runs.attempt.settings import PROJECT_FILE
from runs.errors import ConflictError
from runs.experiment.records.folder import Folder
from runs.files.atomic import write_atomic
from runs.home import FLAVORS
from runs.project.proposal_text import as_toml

_CONFIG = """\
# `pawl llms` prints every key. `pawl check {name}` tries this file without running an agent.
{inherits}
[experiment]
name = "{name}"
description = ""

[objective]
command = "bash score.sh"     # prints the score; runs in a clean checkout of committed files
direction = "min"             # or "max"
parse = {{ kind = "float" }}    # or {{ kind = "regex", pattern = 'ms=(\\S+)' }}, or {{ kind = "jq", path = ".a.b" }}
timeout = "60s"
min_gain = 0                  # smaller gains aren't kept: a number, or a share such as "2%"

{gate}[boundaries]
allow_paths = []              # the agent may change only these, such as ["src"]; empty means any
{deny_paths:<29} # and never these, such as ["tests"]

{setup}[iteration]
budget = "5m"                 # for the agent, each time
max_iterations = 20           # 0 means no limit
parallel = 1                  # agents at work at once

[schedule]
total_budget = "2h"           # or: deadline = "tomorrow 9am"

[agent]
{agent}
"""

_GATE = """\
[gate]
command = ""                  # must pass before a change is scored, such as "pytest -q"

"""

_SETUP = """\
[setup]
command = ""                  # runs in each checkout first, such as "npm ci"

"""

_OWN_COMMAND = 'command = "bash agent.sh {prompt_file}"'

_PROGRAM = """\
# {name}

Say what should get better, what must stay the same, and what you already know about the code.
This text opens every prompt.
"""


def starter(
    name: str, *, preset: str | None = None, sandbox: bool = False, project: dict[str, Any] | None = None
) -> tuple[str, str]:
    """A config.toml and a program.md to edit.

    `project` holds the project file's keys. With one, the config has no blank that would hide a key of that file.
    """
    project = project or {}
    worker = project.get("roles", {}).get("worker", {})
    if any(worker.get(key) for key in ("preset", "command", "tier", "tiers")):
        agent = f"# {_OWN_COMMAND}   # in place of the project's worker"
    else:
        agent = _own_agent(preset, sandbox=sandbox)
    config = _CONFIG.format(
        name=name,
        inherits=f"# The gate, the setup and the paths come from {PROJECT_FILE}. A key here wins.\n" if project else "",
        gate="" if project else _GATE,
        setup="" if project else _SETUP,
        deny_paths=f"deny_paths = {as_toml(project.get('test_paths', []))}",
        agent=agent,
    )
    return config, _PROGRAM.format(name=name)


def _own_agent(preset: str | None, *, sandbox: bool) -> str:
    program = f'{_OWN_COMMAND}   # any command that edits its current folder; or: preset = "claude"'
    if preset:
        program = f'preset = "{preset}"'.ljust(30) + f"# or: {_OWN_COMMAND}"
    return f"{program}\nsandbox = {as_toml(sandbox):<19} # confine every command to its checkout"


def require_free(folder: Folder) -> None:
    """Refuse a name that a new experiment can't have."""
    folder.require_own_branch()
    for flavor in FLAVORS:
        if (taken := Folder(folder.root, folder.name, flavor).path).exists():
            raise ConflictError(f"{taken}: this experiment exists already. Choose another name.")


def create(folder: Folder, config: str, program: str) -> None:
    """Write a new experiment's two files, if its name is free."""
    require_free(folder)
    folder.path.mkdir(parents=True)
    folder.hide_from_git()
    write_atomic(folder.program, program)
    write_atomic(folder.config, config)  # last, since it is what makes the folder an experiment
