"""Programs that only run another command, such as `env`, `timeout` and `uv run`."""

import posixpath
import re
from dataclasses import dataclass

from runs.attempt.protection.options import split_options, values_of

ASSIGNMENT = re.compile(r"([A-Za-z_]\w*)(\+?)=(.*)", re.DOTALL)


@dataclass(frozen=True)
class CommandWrapper:
    with_value: str = ""  # its options that take a value
    operands: int = 0  # before the command
    folder: str = ""  # its options that name the folder to run in


_UV = "--with --with-requirements --with-editable --python -p --project --package --extra --group --env-file --from"
_WRAPPERS = {
    "env": CommandWrapper("-u --unset", folder="-C --chdir"),
    "timeout": CommandWrapper("-s --signal -k --kill-after", operands=1),
    "time": CommandWrapper("-f --format -o --output"),
    "nice": CommandWrapper("-n --adjustment"),
    "ionice": CommandWrapper("-c -n"),
    "stdbuf": CommandWrapper("-i -o -e"),
    "taskset": CommandWrapper(operands=1),
    "chrt": CommandWrapper(operands=1),
    "flock": CommandWrapper("-w --timeout", operands=1),
    "sudo": CommandWrapper("-u -g"),
    "xargs": CommandWrapper("-n -P -I -L -d -a"),
    "xvfb-run": CommandWrapper("-s -n"),
    "perf stat": CommandWrapper("-e -r -x -o"),
    "npx": CommandWrapper("-p --package"),
    "c8": CommandWrapper("-r --reporter"),
    "nyc": CommandWrapper("-r --reporter"),
    "dotenv": CommandWrapper("-e -f"),
    "uv run": CommandWrapper(_UV, folder="--directory"),
    "uvx": CommandWrapper(_UV, folder="--directory"),
    "poetry run": CommandWrapper("-P --project", folder="-C --directory"),
    "conda run": CommandWrapper("-n --name -p --prefix", folder="--cwd"),
    "micromamba run": CommandWrapper("-n --name -p --prefix", folder="--cwd"),
    **dict.fromkeys(("exec", "command", "builtin", "nohup", "setsid", "valgrind", "cross-env"), CommandWrapper()),
    **dict.fromkeys(("bunx", "pnpx", "corepack", "bundle exec"), CommandWrapper()),
    **dict.fromkeys(("pipenv run", "pdm run", "hatch run", "rye run", "pixi run", "pipx run"), CommandWrapper()),
}
_TWO_WORDS = {name.split()[0]: name for name in _WRAPPERS if " " in name}


def unwrap(words: list[str]) -> tuple[list[str], list[str]] | None:
    """The command that a wrapper runs, and the folders that it moves to first. None if this is no wrapper."""
    program = posixpath.basename(words[0])
    name = _TWO_WORDS.get(program, program)
    wrapper = _WRAPPERS.get(name)
    if wrapper is None:
        return None
    with_value = f"{wrapper.with_value} {wrapper.folder}".split()
    options, rest = split_options(words[1:], with_value)
    if name != program:
        if rest[:1] != name.split()[1:]:
            return None
        more, rest = split_options(rest[1:], with_value)
        options += more
    if name == "command" and options:  # `command -v x` only looks for x
        return [], []
    command = rest[wrapper.operands :]
    if name == "uv run" and command and (values_of(options, "-m", "--module") or command[0].endswith(".py")):
        command = ["python", *(["-m"] if values_of(options, "-m", "--module") else []), *command]
    return command, values_of(options, *wrapper.folder.split())
