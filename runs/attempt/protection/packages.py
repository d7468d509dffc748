"""Following npm, pnpm, yarn and bun to the scripts of package.json. Only the scripts that are run are protected."""

import posixpath
import re
import shlex
from fnmatch import fnmatchcase
from typing import Any

from runs.attempt.protection.found import entry, parse_manifest
from runs.attempt.protection.options import split_options, values_of
from runs.attempt.protection.parts import NODE_TEST_RUNNERS
from runs.attempt.protection.shell import UNKNOWN
from runs.attempt.protection.trail import ROOT, Scope, Trail, upwards

_FOLDER_OPTIONS = ("--prefix", "-C", "--dir", "--cwd")
_WORKSPACE_OPTIONS = ("--workspace", "--filter", "-F")
_EVERY_WORKSPACE = ("--workspaces", "-ws", "-r", "--recursive")
_RUN = ("run", "run-script")
_INSTALL = ("ci", "install", "i", "clean-install", "rebuild")
_ON_INSTALL = ("preinstall", "install", "postinstall", "prepare")
_SHORT_NAMES = {"t": "test", "tst": "test"}


def follow_package_manager(trail: Trail, program: str, arguments: list[str], scope: Scope) -> None:
    by_name = (*_WORKSPACE_OPTIONS, "-w") if program == "npm" else _WORKSPACE_OPTIONS  # pnpm's -w takes no value
    arguments = ["--workspaces" if word == "-ws" else word for word in arguments]
    with_value = (*_FOLDER_OPTIONS, *by_name, "--loglevel", "--cache", "--registry")
    options, operands = split_options(arguments, with_value, anywhere=True)
    for folder in values_of(options, *_FOLDER_OPTIONS):
        scope = scope.subshell(folder)
    wanted = values_of(options, *by_name) or ["*" for _ in values_of(options, *_EVERY_WORKSPACE)]
    if operands[:1] == ["workspace"]:
        wanted, operands = operands[1:2], operands[2:]
    elif operands[:1] == ["workspaces"]:
        wanted, operands = ["*"], [word for word in operands[1:] if word != "foreach"]
    if UNKNOWN in "".join([scope.cwd, *wanted, *operands[: 2 if operands and operands[0] in _RUN else 1]]):
        trail.cannot_tell(scope, " ".join([program, *arguments]))
    elif manifest := _nearest_manifest(trail, scope):
        if not operands or operands[0] in _INSTALL:
            _install(trail, manifest, scope, runs_scripts="--ignore-scripts" not in arguments)
        else:
            for each in _workspaces(trail, manifest, wanted) if wanted else [manifest]:
                _act(trail, program, each, operands, scope.subshell(_folder(each)) if wanted else scope)


def follow_several_scripts(trail: Trail, program: str, arguments: list[str], scope: Scope) -> None:
    """`npm-run-all` and its kin run scripts by pattern; `turbo` and `lerna` do so in every workspace."""
    if manifest := _nearest_manifest(trail, scope):
        patterns = [word.split()[0] for word in arguments if word.strip() and not word.startswith("-")]
        for each in _workspaces(trail, manifest, ["*"]) if program in ("turbo", "lerna") else [manifest]:
            for name in _scripts(trail, each):
                if any(fnmatchcase(name, pattern) for pattern in patterns):
                    _run_script(trail, each, name, [], scope)


def protect_runner_settings(trail: Trail, program: str, scope: Scope) -> None:
    """Some test runners read their settings from the key of their name in the nearest package.json."""
    if program in NODE_TEST_RUNNERS and (manifest := _nearest_manifest(trail, scope)):
        trail.protect_entry(manifest, program)


def _act(trail: Trail, program: str, manifest: str, operands: list[str], scope: Scope) -> None:
    verb, *rest = operands
    name, *arguments = rest if verb in _RUN and rest else [_SHORT_NAMES.get(verb, verb), *rest]
    if verb in ("exec", "x", "dlx"):
        trail.follow(shlex.join(rest), scope.subshell())
    elif name in _scripts(trail, manifest):
        _run_script(trail, manifest, name, arguments, scope)
    elif program != "npm":  # the others run a program of that name
        trail.follow(shlex.join(["node", name] if program == "bun" else [name, *arguments]), scope.subshell())


def _run_script(trail: Trail, manifest: str, name: str, arguments: list[str], scope: Scope) -> None:
    for each in (f"pre{name}", name, f"post{name}"):
        _follow_script(trail, manifest, each, arguments if each == name else [], scope)
    trail.forbid(f"{_folder(manifest)}/.npmrc", scope)  # its script-shell decides what runs a script


def _install(trail: Trail, manifest: str, scope: Scope, *, runs_scripts: bool) -> None:
    if runs_scripts:
        for each in (manifest, *_workspaces(trail, manifest, ["*"], protects_list=False)):
            for name in _ON_INSTALL:
                _follow_script(trail, each, name, [], scope)


def _follow_script(trail: Trail, manifest: str, name: str, arguments: list[str], scope: Scope) -> None:
    """A script that is absent is protected too: adding a `pretest` is a way to change the test."""
    trail.protect_entry(manifest, "scripts", name)
    command = _scripts(trail, manifest).get(name)
    if isinstance(command, str) and trail.is_first(manifest, name, *arguments):
        inside = scope.inside(f"the script {name} of {manifest}", _folder(manifest))
        trail.follow(f"{command} {shlex.join(arguments)}", inside)


def _nearest_manifest(trail: Trail, scope: Scope) -> str | None:
    places = [f"{folder}/package.json" for folder in upwards(scope)]
    for number, place in enumerate(places):
        if manifest := trail.find(place, scope):
            for nearer in places[:number]:
                trail.forbid(nearer, scope)
            if scope.path(place) != manifest:  # a link
                trail.files.add(scope.path(place) or manifest)
            return manifest
    return None


def _workspaces(trail: Trail, manifest: str, wanted: list[str], *, protects_list: bool = True) -> list[str]:
    """The manifests of the workspaces that these names, folders or patterns select."""
    root = posixpath.dirname(manifest)
    listed = entry(_contents(trail, manifest), ["workspaces"])
    patterns = entry(listed, ["packages"]) or listed
    if patterns and protects_list:
        trail.protect_entry(manifest, "workspaces")
    if not isinstance(patterns, list):
        of_pnpm = trail.repository.read(posixpath.join(root, "pnpm-workspace.yaml"))
        patterns = re.findall(r"""(?m)^\s*-\s*['"]?([^'"\s#]+)""", of_pnpm)
    forms = [posixpath.normpath(posixpath.join(root, str(pattern), "package.json")) for pattern in patterns]
    selected = []
    for path in sorted(path for path in trail.repository.paths if path.endswith("/package.json")):
        if any(fnmatchcase(path, form) and ("**" in form or path.count("/") == form.count("/")) for form in forms):
            folder = posixpath.dirname(path).removeprefix(f"{root}/")
            if "*" in wanted or _is_selected(str(entry(_contents(trail, path), ["name"])), folder, wanted):
                selected.append(path)
    return selected


def _is_selected(name: str, folder: str, wanted: list[str]) -> bool:
    names = (name, name.rpartition("/")[2], folder, posixpath.dirname(folder))
    patterns = [posixpath.normpath(pattern.replace("...", "").strip("{}^")) for pattern in wanted]
    return any(pattern.startswith(("!", "[")) or fnmatchcase(each, pattern) for pattern in patterns for each in names)


def _scripts(trail: Trail, manifest: str) -> dict[str, Any]:
    scripts = entry(_contents(trail, manifest), ["scripts"])
    return scripts if isinstance(scripts, dict) else {}


def _contents(trail: Trail, manifest: str) -> Any:
    return parse_manifest(manifest, trail.repository.read(manifest))


def _folder(manifest: str) -> str:
    return posixpath.dirname(f"{ROOT}/{manifest}")
