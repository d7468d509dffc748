"""Reading the checks' commands as a shell would, to find the files that make them up."""

import posixpath
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from runs.attempt.protection.found import CheckFiles
from runs.attempt.protection.programs import follow_command
from runs.attempt.protection.shell import UNKNOWN, SimpleCommand, commands_in, expand, plain_words
from runs.attempt.protection.trail import (
    ROOT,
    RepositoryFiles,
    Scope,
    Trail,
    is_in_a_benchmark_folder,
    looks_like_a_check,
)
from runs.attempt.protection.wrappers import ASSIGNMENT
from runs.attempt.settings import CheckoutSettings
from runs.files.text import join_truncated
from runs.globs import Globs, from_root

_DEEPEST = 40
_MOST_COMMANDS = 50_000
_MOST_DOUBTS = 10
_LONGEST_VALUE = 100_000
_DECLARATIONS = ("export", "local", "readonly", "declare", "typeset")


def find_check_files(
    repository: RepositoryFiles,
    settings: CheckoutSettings,
    *,
    checks: Mapping[str, str],
    around: Mapping[str, str] = {},
    exempt: Sequence[str] = (),
    closed: Sequence[str] = (),
    open_tests: Mapping[str, Collection[str]] = {},
    workdir_var: str = "PAWL_WORKDIR",
) -> CheckFiles:
    """What an agent would write its own checks by changing, apart from the paths that `exempt` matches.

    `checks` holds the gate and the scorers, and `around` setup and teardown, each by the name that a warning gives it.
    `closed` is further patterns that are off limits, so that there is no need to warn of them.
    `open_tests` holds, by a check's name, the tests that it protects only if its own command names them.
    """
    reader = CheckReader(repository)
    trail = reader.trail
    for name, command in {**around, **checks}.items():
        variables = {"PAWL_WORKDIR": ROOT, workdir_var: ROOT, "PAWL_REPOSITORY": "/", "HOME": "/", "TMPDIR": "/tmp"}
        scope = Scope(
            ROOT, name, variables, is_direct=True, is_a_check=name in checks, open_tests=open_tests.get(name, ())
        )
        try:
            reader.follow(command, scope.subshell(settings.workdir))
        except RecursionError:
            trail.cannot_tell(scope, command)
    if not settings.workdir:  # whatever the program, and even in text that can't be read as commands
        named = {posixpath.normpath(word) for command in checks.values() for word in plain_words(command)}
        trail.files.update(named.intersection(repository.paths))
    if trail.runs_benchmarks:  # their cases and their data are as much the scorer as its script is
        trail.files.update(filter(is_in_a_benchmark_folder, repository.paths))
    is_open = Globs(exempt).match
    is_settled = Globs([*exempt, *closed, *settings.protect]).match
    doubts = [text for path, text in trail.doubts if not (path and (path in trail.files or is_settled(path)))]
    # Allowing a folder, or a manifest for the sake of its dependencies, is seldom meant to open the checks.
    unnamed = [path for path in sorted(trail.files) if looks_like_a_check(path) and path not in map(from_root, exempt)]
    is_closed = Globs([*closed, *settings.protect]).match
    if opened := [path for path in (*unnamed, *trail.entries) if is_open(path) and not is_closed(path)]:
        doubts.insert(0, f"The allowed paths let an agent change {join_truncated(opened)}, and with that the checks.")

    def is_partly_open(manifest: str) -> bool:
        return not (is_open(manifest) or manifest in trail.files)

    return CheckFiles(
        files=sorted(path for path in trail.files if not is_open(path)),
        shadows=sorted(path for path in trail.shadows if not is_open(path)),
        entries={path: keys for path, keys in trail.entries.items() if is_partly_open(path)},
        absent_entries={path: keys for path, keys in trail.absent_entries.items() if is_partly_open(path)},
        doubts=_at_most(doubts),
        parts=sorted(trail.parts),
        exempt=list(exempt),
    )


def _at_most(doubts: Iterable[str]) -> list[str]:
    distinct = list(dict.fromkeys(doubts))
    rest = [f"There are {len(distinct) - _MOST_DOUBTS} more places in the checks that Pawl can't follow."]
    return distinct[:_MOST_DOUBTS] + rest if len(distinct) > _MOST_DOUBTS else distinct


class CheckReader:
    """Keeps track of the folder and the variables. Every branch is taken, and every function counts as called."""

    def __init__(self, repository: RepositoryFiles) -> None:
        self.trail = Trail(repository, self.follow)
        self._commands_left = _MOST_COMMANDS

    def follow(self, text: str, scope: Scope) -> str:
        """Follow shell text. Returns what it prints, where that is a path that can be told."""
        if scope.depth > _DEEPEST or self._commands_left <= 0:
            self.trail.doubt("The checks are too long, or too deeply nested, to be followed to their end.")
            return UNKNOWN
        scopes = [scope]
        output = UNKNOWN
        for command in commands_in(text):
            self._commands_left -= 1
            if command.words == ["("]:
                scopes.append(scopes[-1].subshell())
            elif command.words == [")"]:
                scopes = scopes[:-1] or scopes
            else:
                output = self._follow_command(command, scopes[-1])
        return output

    def _follow_command(self, command: SimpleCommand, scope: Scope) -> str:
        written = command.words[1:] if command.words[0] in _DECLARATIONS else command.words
        if written is not command.words or all(map(ASSIGNMENT.fullmatch, written)):
            for word in written:
                self._assign(word, scope)
            return UNKNOWN
        words = [each for word in written for each in self._expand(word, scope)]
        program, *arguments = words or ["true"]
        if program in ("cd", "pushd", "popd"):
            _change_folder(program, arguments, scope)
        elif program == "for" and arguments:
            self._loop(arguments[0], arguments[2:], scope)
        elif program == "eval":
            self.trail.cannot_tell(scope, " ".join(written))
            self.follow(" ".join(arguments).replace(UNKNOWN, ""), scope.subshell())
        elif program == "trap":
            self.follow("".join(arguments[:1]), scope.subshell())
        elif program != "case":
            input_file = "".join(self._expand(command.input_file, scope))
            follow_command(self.trail, words, scope, replace(command, input_file=input_file))
        return _printed_path(program, arguments, scope)

    def _assign(self, word: str, scope: Scope) -> None:
        if assignment := ASSIGNMENT.fullmatch(word):
            name, appends, value = assignment.groups()
            parts = value[1:-1].split() if value.startswith("(") else [value]
            expanded = " ".join(each for part in parts for each in self._expand(part, scope))
            earlier = f"{scope.variables.get(name, '')} " if appends else ""
            scope.variables[name] = (earlier + expanded)[:_LONGEST_VALUE]

    def _loop(self, name: str, values: list[str], scope: Scope) -> None:
        """The body is read once, so the variable can stand for one value or one pattern, but not for a list."""
        scope.variables[name] = values[0] if len(values) == 1 else UNKNOWN
        for value in values if len(values) > 1 else []:
            if value.endswith(".sh") and self.trail.find(value, scope):
                follow_command(self.trail, ["bash", value], scope, SimpleCommand())

    def _expand(self, word: str, scope: Scope) -> list[str]:
        def variable(name: str) -> str | None:
            return scope.cwd if name == "PWD" else scope.variables.get(name)

        def output_of(text: str) -> str:
            return self.follow(text, scope.subshell())

        if assignment := ASSIGNMENT.fullmatch(word):  # its value is one word, whatever it holds
            return [f"{assignment[1]}={' '.join(expand(assignment[3], variable, output_of))}"]
        return expand("/" + word[1:] if word.startswith("~") else word, variable, output_of)


def _change_folder(program: str, arguments: list[str], scope: Scope) -> None:
    folder = next((word for word in arguments if word == "-" or not word.startswith("-")), "/")
    previous = scope.cwd
    if program == "popd":
        scope.cwd = scope.pushed.pop() if scope.pushed else UNKNOWN
    else:
        scope.cwd = scope.absolute(scope.variables.get("OLDPWD", UNKNOWN) if folder == "-" else folder)
    if program == "pushd":
        scope.pushed.append(previous)
    scope.variables["OLDPWD"] = previous


def _printed_path(program: str, arguments: list[str], scope: Scope) -> str:
    """What the commands print by which scripts find their own folder."""
    last = arguments[-1] if arguments else UNKNOWN
    if program == "pwd":
        return scope.cwd
    if program == "git" and "--show-toplevel" in arguments:
        return ROOT
    if program == "dirname":
        return UNKNOWN if UNKNOWN in last else posixpath.dirname(last) or "."
    if program in ("realpath", "readlink"):
        return scope.absolute(last)
    if program == "mktemp":
        return "/tmp/new"
    return last if program == "which" or (program, arguments[:1]) == ("command", ["-v"]) else UNKNOWN
