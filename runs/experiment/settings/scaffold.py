"""Making a new experiment's folder."""

from runs.errors import ConflictError
from runs.experiment.records.folder import Folder
from runs.files.atomic import write_atomic
from runs.home import FLAVORS

_CONFIG = """\
# `pawl llms` prints every key. `pawl check {name}` tries this file without running an agent.

[experiment]
name = "{name}"
description = ""

[objective]
command = "bash score.sh"     # prints the score; runs in a clean checkout of committed files
direction = "min"             # or "max"
parse = {{ kind = "float" }}    # or {{ kind = "regex", pattern = 'ms=(\\S+)' }}, or {{ kind = "jq", path = ".a.b" }}
timeout = "60s"
min_gain = 0                  # smaller gains aren't kept: a number, or a share such as "2%"

[gate]
command = ""                  # must pass before a change is scored, such as "pytest -q"

[boundaries]
allow_paths = []              # the agent may change only these, such as ["src"]; empty means any
deny_paths = []               # and never these, such as ["tests"]

[setup]
command = ""                  # runs in each checkout first, such as "npm ci"

[iteration]
budget = "5m"                 # for the agent, each time
max_iterations = 20           # 0 means no limit
parallel = 1                  # agents at work at once

[schedule]
total_budget = "2h"           # or: deadline = "tomorrow 9am"

[agent]
{agent}
sandbox = {sandbox:<19} # confine every command to its checkout
"""

_PROGRAM = """\
# {name}

Say what should get better, what must stay the same, and what you already know about the code.
This text opens every prompt.
"""


def starter(name: str, *, preset: str | None = None, sandbox: bool = False) -> tuple[str, str]:
    """A config.toml and a program.md to edit."""
    agent = (
        'command = "bash agent.sh {prompt_file}"   # any command that edits its current folder; or: preset = "claude"'
    )
    if preset:
        agent = f'preset = "{preset}"'.ljust(30) + '# or: command = "bash agent.sh {prompt_file}"'
    return _CONFIG.format(name=name, agent=agent, sandbox=str(sandbox).lower()), _PROGRAM.format(name=name)


def create(folder: Folder, config: str, program: str) -> None:
    """Write a new experiment's two files, if its name is free."""
    folder.require_own_branch()
    for flavor in FLAVORS:
        if (taken := Folder(folder.root, folder.name, flavor).path).exists():
            raise ConflictError(f"{taken}: this experiment exists already. Choose another name.")
    folder.path.mkdir(parents=True)
    folder.hide_from_git()
    write_atomic(folder.program, program)
    write_atomic(folder.config, config)  # last, since it is what makes the folder an experiment
