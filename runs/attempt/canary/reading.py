"""What a check's command, or its last words, give away. Decisions only: no clock, file or process."""

import re
import shlex
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from pathlib import Path

OWN_VENV = (
    'Give each checkout its own: setup = "python3 -m venv .venv && .venv/bin/pip install -e .", '
    "and run the checks from .venv/bin"
)

_FILTERS = {"tail", "head", "tee", "cat", "sed", "awk", "cut", "sort", "uniq", "tr", "wc", "ts", "less"}
_ALWAYS_PASS = {"true", ":", "echo", "printf"}
_INSTALLS_PROJECT = re.compile(
    r"""(?:^|[\s;&(])(?:[/~]\S*/)?(?:pip[\d.]*|python[\d.]*\s+-m\s+pip)\s+install\b[^;&|\n]*?
        \s(?:-e\s*|--editable[=\s]+)?["']?\./?(?:\[[^]]*\])?["']?(?=[\s;&|)]|$)""",
    re.VERBOSE,
)
_PICKS_ENVIRONMENT = re.compile(r"\s(?:venv|virtualenv|uv|run|--target|--prefix|-t)[\s=]|activate\b|PATH=")
_BUILDS_OUTSIDE = re.compile(
    r"""(?:\s-B\s*|--(?:target-dir|build-dir|out-dir|outDir)[=\s]+|_TARGET_DIR=|\s(?:venv|virtualenv)\s+)
        ["']?((?:/|~|\$HOME|\.\./)[^\s"';&|]*)""",
    re.VERBOSE,
)
_BUILDS = re.compile(r"\b(build|compile|bundle|c?make|ninja|tsc|rollup|webpack|esbuild|g?cc|clang|javac)\b")
_BUILD_FOLDER = re.compile(r"(^|/)[._]?(build|dist|out|output|lib|bin|obj|target|gen|generated|next)\b")
_CANNOT_RUN = re.compile(
    r"""^bash:\ line\ \d+:\ (?:cd:\ )?[^:]+:\ (?:command\ not\ found|No\ such\ file\ or\ directory)$
      | ^\S*python[\d.]*:\ (?:No\ module\ named|can't\ open\ file)
      | ^make(?:\[\d+\])?:\ \*\*\*\ (?:\[.*\]\ Error\ 12[67]$|No\ targets|No\ rule\ to\ make\ target\ '[^']*'\.)
      | ^npm\ (?:error|ERR!)\ (?:Missing\ script|enoent\ Could\ not\ read\ package\.json)
      | ^error:\ (?:Failed\ to\ spawn|could\ not\ find\ `Cargo\.toml`)
      | ^Command\ not\ found:""",
    re.VERBOSE | re.MULTILINE,
)


def refusal(commands: Mapping[str, str], root: Path) -> str | None:
    """Why these commands must not even be tried, with the remedy."""
    enters_root = re.compile(rf"""(?:\bcd|\bpushd|\s-C|--prefix|--cwd)[\s=]+["']?{re.escape(str(root))}(?![\w.-])""")
    for name, command in commands.items():
        knows_its_checkout = re.search(r"WORKDIR|PWD|\bpwd\b", command)
        if name != "setup" and enters_root.search(command) and not knows_its_checkout:
            return (
                f"{name} goes to {root}, so it would check your folder and never an agent's change. Commands start in "
                'a checkout: remove that path, or for a folder within it set workdir = "packages/api".'
            )
        if _INSTALLS_PROJECT.search(command) and not _PICKS_ENVIRONMENT.search(f" {command}"):
            return (
                f"{name} installs the project into a Python environment that you and every checkout share, so each "
                f"would run the code of whichever came last. {OWN_VENV}."
            )
    return None


def doubts(commands: Mapping[str, str]) -> Iterator[str]:
    """A warning for each thing in the commands that may make their results mean nothing."""
    if hidden := hidden_exit_code(commands.get("the gate", "")):  # a scorer that fails shows it by giving no score
        yield f"The gate's exit code is hidden {hidden}."
    for name, command in commands.items():
        if found := _BUILDS_OUTSIDE.search(command):
            yield (
                f"{name.capitalize()} builds into {found[1]}, outside its checkout, where another checkout's build can "
                "replace it. Use a folder within the checkout."
            )


def hidden_exit_code(command: str) -> str | None:
    """What hides a failure of the command, and the remedy."""
    steps = _steps(command)
    keeps_status = "pipefail" in command or "PIPESTATUS" in command
    for first, *rest in () if keeps_status else _pipelines(steps):
        # One that ends in `grep` or `diff` passes on what it finds, which is meant.
        if rest and rest[-1] in _FILTERS and first not in _FILTERS | _ALWAYS_PASS:
            return f"by the pipe into `{rest[-1]}`, so it passes when `{first}` fails. Put `set -o pipefail;` before it"
    if len(steps) > 1 and steps[-1][1] in _ALWAYS_PASS:
        joint, program = steps[-1]
        if joint == "||" or (joint == ";" and not re.search(r"\bset -\w*e|\bexit\b", command)):
            return f"by the `{joint} {program}` at its end, so it passes whatever comes before. Remove that"
    return None


def may_hold_a_build(paths: Collection[str], setup: str) -> bool:
    """Whether paths that outlive a checkout's use may hold more than dependencies, by their names or setup's words."""
    return bool(paths) and bool(_BUILDS.search(setup) or any(map(_BUILD_FOLDER.search, paths)))


def cannot_run(code: int | None, stderr: str) -> bool:
    """Whether a command failed for lack of a program or a script, and so never got to check anything."""
    return code in (126, 127) or _CANNOT_RUN.search(stderr) is not None


def _pipelines(steps: list[tuple[str, str]]) -> list[list[str]]:
    """The programs of each pipeline."""
    pipelines: list[list[str]] = []
    for joint, program in steps:
        if joint in ("|", "|&"):
            pipelines[-1].append(program)
        else:
            pipelines.append([program])
    return pipelines


def _steps(command: str) -> list[tuple[str, str]]:
    """Each simple command's program, with the operator before it. A new line counts as `;`."""
    text = re.sub(r"(?m)^\s*#.*$|\$\([^()]*\)|`[^`]*`", "", command.replace("\\\n", " "))
    lexer = shlex.shlex(text, posix=True, punctuation_chars=";&|<>\n")
    lexer.whitespace = " \t\r(){}"
    lexer.whitespace_split = True
    lexer.commenters = ""
    steps = []
    joint: str | None = ";"
    with suppress(ValueError):  # an unclosed quote, which the shell will refuse
        for word in lexer:
            operator = word.strip("\n") or ";"
            if word and operator in (";", "|", "|&", "||", "&&", "&"):
                joint = joint or operator
            elif joint and not re.match(r"\w+=", word):
                steps.append((joint, word.rpartition("/")[2]))
                joint = None
    return steps
