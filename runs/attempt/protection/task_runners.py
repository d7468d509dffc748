"""Following `just`, `tox` and `nox` to their files, and to the commands in them."""

import configparser
import re
import shlex
from collections.abc import Iterator
from contextlib import suppress
from textwrap import dedent
from typing import Any

from runs.attempt.protection.found import entry, parse_manifest
from runs.attempt.protection.options import split_options, values_of
from runs.attempt.protection.shell import UNKNOWN
from runs.attempt.protection.trail import ROOT, Scope, Trail, upwards

_JUSTFILES = ("justfile", "Justfile", ".justfile", "JUSTFILE")
_RECIPE = re.compile(r"(?m)^@?([\w-]+)[^:\n]*:(?!=)(.*)\n?((?:[ \t]+.*\n?|\n)*)")
_TOX_FILES = ("tox.ini", "setup.cfg", "pyproject.toml", "tox.toml")  # in the order in which tox tries them


def follow_just(trail: Trail, arguments: list[str], scope: Scope) -> None:
    options, goals = split_options(arguments, ("-f", "--justfile", "-d", "--working-directory"))
    places = [f"{folder}/{name}" for folder in upwards(scope) for name in _JUSTFILES]
    path = trail.protect_first(values_of(options, "-f", "--justfile") or places, scope)
    if not path or not trail.is_first("just", path, *goals):
        return
    folder = [f"{ROOT}/{path}/..", *values_of(options, "-d", "--working-directory")][-1]
    inside = scope.inside(path, folder)
    text = trail.repository.read(path)
    for name in re.findall(r"""(?m)^import\??\s+['"](.+?)['"]""", text):
        text += "\n" + trail.repository.read(trail.protect(f"{ROOT}/{path}/../{name}", scope) or "")
    values = dict(re.findall(r"""(?m)^(?:export\s+)?([\w-]+)\s*:=\s*['"](.*)['"]\s*$""", text))
    values["justfile_directory()"] = inside.cwd
    recipes = {name: (needs, body) for name, needs, body in _RECIPE.findall(text)}
    ahead = list(goals or recipes)[: len(goals) or 1]
    while ahead:
        name = ahead.pop()
        needs, body = recipes.pop(name, ("", ""))
        ahead += re.findall(r"[\w-]+", needs.partition("#")[0])
        body = re.sub(r"\{\{\s*(.*?)\s*\}\}", lambda found: values.get(found[1], UNKNOWN), dedent(body))
        for line in [body] if body.startswith("#!") else body.replace("\\\n", " ").splitlines():
            trail.follow(line.lstrip("@-"), inside.subshell())


def follow_nox(trail: Trail, arguments: list[str], scope: Scope) -> None:
    options, _ = split_options(arguments, ("-f", "--noxfile"), anywhere=True)
    trail.protect_first(values_of(options, "-f", "--noxfile") or ["noxfile.py"], scope)


def follow_tox(trail: Trail, arguments: list[str], scope: Scope) -> None:
    """Every environment's commands are followed: which of them run depends on factors and on the machine."""
    options, _ = split_options(arguments, ("-c", "--conf", "-e"), anywhere=True)
    named = [place for value in values_of(options, "-c", "--conf") for place in (value, f"{value}/tox.ini")]
    for place in named or [f"{folder}/{name}" for folder in upwards(scope) for name in _TOX_FILES]:
        path = trail.find(place, scope)
        commands = _tox_commands(trail, path) if path else None
        if path and commands is not None:
            if path.endswith("pyproject.toml"):
                trail.protect_entry(path, "tool", "tox")
            else:
                trail.protect(place, scope)
            inside = scope.inside(path, f"{ROOT}/{path}/..")
            if not named:
                trail.forbid("tox.ini", inside)
            for command in commands if trail.is_first("tox", path) else []:
                trail.follow(_without_substitutions(command, inside.cwd), inside.subshell())
            return


def _tox_commands(trail: Trail, path: str) -> list[str] | None:
    """None if this file doesn't configure tox."""
    text = trail.repository.read(path)
    if path.endswith(".toml"):
        table = entry(parse_manifest(path, text), ["tool", "tox"] if path.endswith("pyproject.toml") else [])
        if not isinstance(table, dict):
            return None
        return [*_commands_in_toml(table), *_commands_in_ini(str(table.get("legacy_tox_ini", "")))]
    return None if path.endswith("setup.cfg") and "[tox:tox]" not in text else _commands_in_ini(text)


def _commands_in_toml(table: dict[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        if isinstance(value, dict):
            yield from _commands_in_toml(value)
        elif key.startswith("commands") and isinstance(value, list):
            lists = [words for words in value if isinstance(words, list)]
            yield from (shlex.join(word for word in words if isinstance(word, str)) for words in lists)


def _commands_in_ini(text: str) -> list[str]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        parser.read_string(text)
    values = [value for section in parser.values() for key, value in section.items() if key.startswith("commands")]
    lines = "\n".join(map(str, values)).replace("\\\n", " ").splitlines()
    return [re.sub(r"^([\w!,{}.-]+:\s+)?[-!]?\s*", "", line) for line in lines]  # without a factor's condition


def _without_substitutions(command: str, folder: str) -> str:
    command = re.sub(r"\{(toxinidir|tox_root)\}", lambda _: folder, command)
    command = re.sub(r"\{env_?python\}", "python", command)
    command = re.sub(r"\{posargs:?([^{}]*)\}|\{\[.*?\]\w+\}", r"\1", command)
    return re.sub(r"\{[^{}]*\}", UNKNOWN, command)
