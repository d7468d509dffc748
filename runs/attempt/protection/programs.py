"""What one command runs: a script, a module, a Makefile, or another command."""

import posixpath
import re
import sys
from dataclasses import replace
from itertools import product

from runs.attempt.protection.make import follow_make
from runs.attempt.protection.options import split_options, values_of
from runs.attempt.protection.packages import follow_package_manager, follow_several_scripts, protect_runner_settings
from runs.attempt.protection.parts import parts_run_by
from runs.attempt.protection.shell import UNKNOWN, SimpleCommand
from runs.attempt.protection.task_runners import follow_just, follow_nox, follow_tox
from runs.attempt.protection.trail import ROOT, Scope, Trail, is_source_code, is_tooling, looks_like_a_check
from runs.attempt.protection.wrappers import ASSIGNMENT, unwrap

_SHELLS = ("bash", "sh", "dash", "zsh", "ksh")
_PYTHON = re.compile(r"(python|pypy)[\d.]*")
_INTERPRETERS = ("node", "tsx", "ts-node", "deno", "ruby", "perl", "php", "lua", "Rscript", "julia")
_TEST_RUNNERS = ("pytest", "py.test", "jest", "vitest", "mocha", "ava", "tap", "bats", "rspec", "ctest")
_TEST_COMMANDS = frozenset(product(("cargo", "go", "mvn", "gradle", "./gradlew", "dotnet", "mix"), ("test", "bench")))
_TASK_RUNNERS = {"make": follow_make, "gmake": follow_make, "just": follow_just, "tox": follow_tox, "nox": follow_nox}
_SCRIPT_RUNNERS = {
    **dict.fromkeys(("npm", "pnpm", "yarn", "bun"), follow_package_manager),
    **dict.fromkeys(("npm-run-all", "run-s", "run-p", "turbo", "lerna"), follow_several_scripts),
}
_UNREAD_RUNNERS = ("task", "invoke", "inv", "rake", "poe", "nx", "gulp", "grunt", "mise", "pre-commit")
# What these are given is the thing that is measured or built.
_READERS = frozenset(
    "cat wc head tail grep sed sort cut du stat ls test [ [[ echo printf gzip cp cc c++ gcc g++ clang clang++".split()  # noqa: SIM905
)
_PYTHON_TOOLS = frozenset({"pytest", "mypy", "ruff", "flake8", "pylint", "coverage", "tox", "nox", "pip", "pyperf"})
_SHELL_SHEBANG = re.compile(r"#!.*\b(ba|da|z|k)?sh\b")


def follow_command(trail: Trail, words: list[str], scope: Scope, command: SimpleCommand) -> None:
    """`words` are expanded, and so is the command's input file."""
    while words and (assignment := ASSIGNMENT.fullmatch(words[0])):
        scope = replace(scope, variables={**scope.variables, assignment[1]: assignment[3]})
        words = words[1:]
    if not words:
        return
    if not trail.find(words[0], scope) and (unwrapped := unwrap(words)):
        inner, folders = unwrapped
        for word in words[1 : len(words) - len(inner)]:
            _protect_argument(trail, word, scope)
        for folder in folders:
            scope = scope.subshell(folder)
        follow_command(trail, inner, scope, command)
        return
    program = posixpath.basename(words[0])
    if program not in _READERS:
        trail.runs_benchmarks |= scope.is_a_check and any("bench" in word for word in words)
        for word in (*words[1:], command.input_file):
            _protect_argument(trail, word, scope)
    if "/" in words[0] and (trail.find(words[0], scope) or "*" in words[0]):
        _run_file(trail, words, scope)
    elif program in (*_SHELLS, "source", "."):
        _follow_shell(trail, program, words[1:], scope, command)
    else:
        _follow_program(trail, words, scope, " ".join(command.words))


def _follow_program(trail: Trail, words: list[str], scope: Scope, written: str) -> None:
    program = posixpath.basename(words[0])
    arguments = words[1:]
    if scope.is_a_check:
        trail.parts.update(parts_run_by(program, arguments))
        protect_runner_settings(trail, program, scope)
    if _PYTHON.fullmatch(program) or (program == "coverage" and arguments[:1] == ["run"]):
        _follow_python(trail, arguments[program == "coverage" :], scope, written)
    elif program in (*_INTERPRETERS, "awk", "jq"):
        _follow_interpreter(trail, program, arguments, scope, written)
    elif program in _TASK_RUNNERS:
        _TASK_RUNNERS[program](trail, arguments, scope)
    elif program in _SCRIPT_RUNNERS:
        _SCRIPT_RUNNERS[program](trail, program, arguments, scope)
    elif program in ("hyperfine", "concurrently"):
        for text in arguments:
            trail.follow(text, scope.inside(scope.source))  # it times the code under test
    elif program in _TEST_RUNNERS:
        _protect_named_tests(trail, arguments, scope)
    elif program not in _READERS:
        _follow_unknown_program(trail, words, scope, written)


def _follow_unknown_program(trail: Trail, words: list[str], scope: Scope, written: str) -> None:
    """It may be a wrapper, as in `retry 3 bash test.sh` and `$PYTHON bench.py`."""
    if tuple(words[:2]) in _TEST_COMMANDS:
        trail.checks_met += 1
    if _is_beyond_reading(words, scope) or ("/" in words[0] and _is_astray(trail, words[0], scope)):
        trail.cannot_tell(scope, written)
    for at, word in enumerate(words[1:], 1):
        if word in (*_SHELLS, *_INTERPRETERS) or _PYTHON.fullmatch(word):
            follow_command(trail, words[at:], scope, SimpleCommand([written]))
            return
        is_run = (at == 1 and UNKNOWN in words[0]) or (word.startswith("./") and word.endswith(".sh"))
        if is_run and trail.find(word, scope):
            _run_file(trail, words[at:], scope)


def _is_astray(trail: Trail, word: str, scope: Scope) -> bool:
    """Whether a script is tracked, but not in this folder: the trail may have taken a `cd` that the shell skips."""
    if word.startswith("/") or trail.find(word, scope):
        return False
    ending = "/" + posixpath.normpath(word)
    return ending.endswith(".sh") and any(f"/{path}".endswith(ending) for path in trail.repository.paths)


def _is_beyond_reading(words: list[str], scope: Scope) -> bool:
    program = posixpath.basename(words[0])
    is_in_unknown_folder = "/" in words[0] and scope.absolute(words[0]) == UNKNOWN
    runs_what_it_finds = program == "find" and any(word in _SHELLS for word in words)
    is_unread_runner = scope.is_a_check and program in _UNREAD_RUNNERS
    return UNKNOWN in program or is_in_unknown_folder or runs_what_it_finds or is_unread_runner


def _protect_argument(trail: Trail, word: str, scope: Scope) -> None:
    """A check's own command protects the files that it names. A script protects only a tool's configuration."""
    option, _, value = word.partition("=")
    if scope.is_a_check and scope.is_direct:
        for name in (word, value, word.partition("::")[0]):
            trail.protect(name, scope)
    elif scope.is_a_check and option in ("--config", "--config-file", "--rcfile"):
        trail.protect(value, scope)


def _protect_named_tests(trail: Trail, arguments: list[str], scope: Scope) -> None:
    trail.checks_met += 1
    options, operands = split_options(arguments, ("-c", "--config"), anywhere=True)
    for word in values_of(options, "-c", "--config"):
        trail.protect(word, scope)
    for word in operands:
        name = word.partition("::")[0]
        path = trail.find(name, scope)
        if path and looks_like_a_check(path) and not scope.leaves_open(path):
            trail.protect(name, scope)


def _follow_shell(trail: Trail, program: str, arguments: list[str], scope: Scope, command: SimpleCommand) -> None:
    flags = [word for word in arguments if re.fullmatch(r"-[a-z]*c[a-z]*", word)]
    options, operands = split_options(arguments, ("-o", "-O", "--rcfile"))
    if operands and any(name in flags for name, _ in options):
        given = {str(number): word for number, word in enumerate(operands[1:])}
        inner = scope.subshell()
        inner.variables |= {**given, "@": " ".join(operands[2:])}
        trail.follow(operands[0], inner)
    elif values_of(options, "-n"):  # it only checks the syntax
        return
    elif script := operands or [word for word in [command.input_file] if word]:
        if scope.absolute(script[0]) == UNKNOWN or _is_astray(trail, script[0], scope):
            trail.cannot_tell(scope, " ".join(command.words))
        _run_file(trail, script, scope, shell=program)
    elif command.input_text:
        trail.follow(command.input_text, scope.subshell())
    elif command.is_piped_into:
        trail.cannot_tell(scope, f"… | {program}")


def _follow_python(trail: Trail, arguments: list[str], scope: Scope, written: str) -> None:
    at = next((at for at, word in enumerate(arguments) if re.fullmatch(r"-[A-Za-z]*?[mc].*", word)), len(arguments))
    _, script = split_options(arguments[:at], ("-W", "-X"))
    if script:
        _run_program(trail, script[0], scope, written)
        _run_program(trail, f"{script[0]}/__main__.py", scope, written)
        return
    options, rest = split_options([*arguments[at : at + 2], "--"], ("-m", "-c"))
    for module in values_of(options, "-m")[:1]:
        _follow_module(trail, module, [*rest, *arguments[at + 2 :]], scope, written)


def _follow_module(trail: Trail, module: str, arguments: list[str], scope: Scope, written: str) -> None:
    name = module.replace(".", "/")
    folders = [".", *scope.variables.get("PYTHONPATH", "").split(":"), "src"]
    places = [f"{folder or '.'}/{name}{end}" for folder in folders for end in ("/__main__.py", ".py")]
    place = next((place for place in places if trail.find(place, scope)), None)
    if place:
        _run_program(trail, place, scope, written)
        is_guarded = trail.find(place, scope) in trail.files
    else:
        is_guarded = scope.is_a_check and (module in _PYTHON_TOOLS or module in sys.stdlib_module_names)
        if UNKNOWN in module + scope.cwd:
            trail.cannot_tell(scope, written)
        elif module in ("cProfile", "pyperf"):
            _follow_python(trail, [word for word in arguments if word.endswith(".py")], scope, written)
        elif module == "unittest":
            _protect_named_tests(trail, arguments, scope)
        elif module in _PYTHON_TOOLS:
            _follow_program(trail, [module, *arguments], scope, written)
    if is_guarded:  # Python looks in the current folder first, and takes a package before a module
        is_here = place is not None and place.startswith(f"./{name}/")
        for shadow in () if is_here else (f"{name}/__init__.py", f"{name}/__main__.py", f"{name}.py"):
            trail.forbid(shadow, scope)


def _follow_interpreter(trail: Trail, program: str, arguments: list[str], scope: Scope, written: str) -> None:
    loaded = ("-f",) if program in ("awk", "jq") else ("-r", "--require", "--import", "--loader")
    options, operands = split_options(arguments, (*loaded, "-e", "--eval", "-p", "--run"))
    for name in values_of(options, "--run"):
        follow_package_manager(trail, "npm", ["run", name], scope)
    scripts = values_of(options, *loaded)
    if values_of(options, "--test"):
        _protect_named_tests(trail, operands, scope)
    elif program not in ("awk", "jq") and not values_of(options, "-e", "--eval", "-p", "--check", "-c"):
        scripts += [word for word in operands if word != "run"][:1]
    for script in scripts:
        forms = [script, f"{script}.js", f"{script}/index.js"] if program == "node" else [script]
        _run_program(trail, next((form for form in forms if trail.find(form, scope)), script), scope, written)


def _run_program(trail: Trail, word: str, scope: Scope, written: str) -> None:
    """Protect a program that is not shell, unless it may be the code under test."""
    if scope.absolute(word) == UNKNOWN:
        trail.cannot_tell(scope, written)
    for each in _matching(trail, word, scope):
        path = trail.find(each, scope)
        if path is None:
            continue
        is_named_by_a_check = scope.is_direct and scope.is_a_check
        if is_named_by_a_check or looks_like_a_check(path) or (scope.is_direct and not is_source_code(path)):
            trail.protect(each, scope)
        elif not is_source_code(path):
            _leave_open(trail, path, scope)


def _leave_open(trail: Trail, path: str, scope: Scope) -> None:
    trail.doubt(f"{path} is run by {scope.source}. Pawl takes it for the code under test, and leaves it open.", path)


def _run_file(trail: Trail, words: list[str], scope: Scope, shell: str = "") -> None:
    """Follow a file that is run by its path, or by `shell`."""
    for word in _matching(trail, words[0], scope):
        path = trail.find(word, scope)
        if path is None:
            continue
        text = trail.repository.read(path)
        is_shell = _SHELL_SHEBANG.match(text) if text.startswith("#!") else re.search(r"(^|/)[^./]+$|\.(ba)?sh$", path)
        if not (shell or (is_shell and "\0" not in text)):
            _run_program(trail, word, scope, word)
        elif scope.is_direct or not is_source_code(path) or looks_like_a_check(path):
            _run_script(trail, path, [scope.absolute(word), *words[1:]], scope, shell)


def _run_script(trail: Trail, path: str, words: list[str], scope: Scope, shell: str) -> None:
    """Follow a shell script. It is the code under test unless its name, its place or what it runs says otherwise."""
    checks_before = trail.checks_met
    doubts_before = len(trail.doubts)
    if trail.is_first(path, shell, scope.cwd, *words[1:]):
        _read_script(trail, path, words, scope, is_sourced=shell in ("source", "."))
    runs_a_check = trail.checks_met > checks_before or path in trail.files
    if scope.is_direct or runs_a_check or looks_like_a_check(path) or is_tooling(path):
        trail.protect(words[0], scope)
    else:
        del trail.doubts[doubts_before:]  # what the code under test runs is no doubt about the checks
        _leave_open(trail, path, scope)


def _read_script(trail: Trail, path: str, words: list[str], scope: Scope, *, is_sourced: bool) -> None:
    inside = scope.inside(path)
    inside.variables["BASH_SOURCE"] = words[0]
    if not is_sourced:
        inside.variables = {name: value for name, value in inside.variables.items() if not name.isdigit()}
        inside.variables |= {str(number): word for number, word in enumerate(words)}
        inside.variables["@"] = inside.variables["*"] = " ".join(words[1:])
    trail.follow(trail.repository.read(path), inside)
    if is_sourced:
        scope.cwd = inside.cwd
        scope.variables |= {name: value for name, value in inside.variables.items() if name != "BASH_SOURCE"}


def _matching(trail: Trail, word: str, scope: Scope) -> list[str]:
    """The word itself or, for a pattern, the tracked files that it matches."""
    from wcmatch import glob  # here, since `pawl status` has no use for it

    pattern = scope.path(word)
    if not pattern or trail.find(word, scope) or not re.search(r"[*?]", pattern):
        return [word]
    return [f"{ROOT}/{path}" for path in sorted(glob.globfilter(list(trail.repository.paths), pattern))]
