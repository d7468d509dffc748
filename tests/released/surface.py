"""Describing what programs can depend on: routes, commands and Python names. Django must be set up."""

import ast
import enum
import gc
import inspect
import logging
import re
import sys
from importlib import import_module
from importlib.metadata import entry_points
from pathlib import Path
from typing import TypeVar
from unittest import mock

import typer
from django.urls import URLResolver, get_resolver
from pydantic import BaseModel

PACKAGES = ("runs", "control")
# What a running server spawns, and what migrations and queued jobs name. Nothing lists them, so they are listed here.
SPAWNED = {
    "runs": ["--name", "--lock-fd", "--fresh", "--allow-dirty"],
    "runs.card": ["--lock-fd"],
    "runs.experiment.lanes": [],
    "runs.experiment.verification": [],
}
STORED = ["control.models.attempts.DayOfStart"]
TASKS = {"pawl.attempt": ["pk", "generation"], "pawl.experiment": ["pk"]}


def describe():
    modules = dict(_sources())
    return {
        "routes": routes(),
        "operations": operations(),
        "sockets": sockets(),
        "commands": commands(),
        "spawned": SPAWNED,
        "stored": STORED,
        "tasks": TASKS,
        "modules": {name: dict(_names_in(import_module(name), path)) for name, path in modules.items()},
    }


def routes():
    """Each as `PATTERN NAME`."""
    found = _routes_under(get_resolver(), "/", "")
    # The admin's pattern lists the installed apps, which depend on the database.
    return sorted({re.sub(r"\(\?P<app_label>.*?\)", "<app_label>", route) for route in found})


def _routes_under(resolver, prefix, namespace):
    for entry in resolver.url_patterns:
        pattern = prefix + str(entry.pattern)
        if isinstance(entry, URLResolver):
            yield from _routes_under(entry, pattern, f"{namespace}{entry.namespace}:" if entry.namespace else namespace)
        else:
            yield f"{pattern} {namespace}{entry.name}" if entry.name else pattern


def operations():
    """Each as `METHOD PATH`, and again with each of its query's parameters."""
    found = []
    for path, methods in import_module("control.api.root").api.get_openapi_schema()["paths"].items():
        for method, operation in methods.items():
            found.append(f"{method.upper()} {path}")
            queries = [each["name"] for each in operation.get("parameters", []) if each["in"] == "query"]
            found += [f"{method.upper()} {path}?{query}" for query in queries]
    return sorted(found)


def sockets():
    return sorted(f"/{route.pattern}" for route in import_module("control.web.live.routes").routes)


def commands():
    """Each command, and again with each of its flags and arguments."""
    (entry_point,) = entry_points(group="console_scripts", name="pawl")
    with mock.patch.object(typer.Typer, "__call__", autospec=True) as called, mock.patch.object(sys, "argv", ["pawl"]):
        entry_point.load()()
    gc.unfreeze()
    return sorted(_commands_under(typer.main.get_command(called.call_args.args[0]), "pawl"))


def _commands_under(command, words):
    yield words
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for position, argument in enumerate(arguments, 1):
        text = f"ARGUMENT{position}..." if argument.nargs == -1 else f"ARGUMENT{position}"
        yield f"{words} {text}"
        if not argument.required:
            yield f"{words} [{text}]"
    for option in command.params:
        if option not in arguments:
            for flag in [*option.opts, *option.secondary_opts]:
                yield f"{words} {flag}" if option.is_flag else f"{words} {flag} VALUE"
    for name, inner in getattr(command, "commands", {}).items():
        yield from _commands_under(inner, f"{words} {name}")


def signature_of(owner, name):
    """As its caller sees it, so a method's has no `self`. None where Python can't tell."""
    target = getattr(owner, name)
    if inspect.isclass(target) and issubclass(target, BaseModel):
        target.model_rebuild()  # until it is built, a model seems to take anything
    try:
        signature = inspect.signature(target)
    except ValueError:
        return None
    parameters = list(signature.parameters.values())
    is_static = isinstance(inspect.getattr_static(owner, name, None), staticmethod)
    is_method = inspect.isclass(owner) and inspect.isfunction(target) and not is_static
    if is_method and parameters and parameters[0].kind is not inspect.Parameter.VAR_POSITIONAL:
        return signature.replace(parameters=parameters[1:])
    return signature


def _sources():
    for package in PACKAGES:
        root = Path(import_module(package).__file__).parent
        for path in sorted(root.rglob("*.py")):
            parts = path.relative_to(root.parent).with_suffix("").parts
            if "migrations" not in parts:
                yield ".".join(parts).removesuffix(".__init__"), path


def _names_in(module, path):
    yield from _members(module, ast.parse(path.read_text()).body, "")
    for name in getattr(module, "__all__", []):
        if getattr(getattr(module, name), "__module__", module.__name__) != module.__name__:
            yield name, "exported"


def _members(owner, body, prefix):
    """From the source, which leaves out what is imported and what frameworks add."""
    for node in body:
        for name in _defined_by(node):
            if name.startswith("_") or name in ("Meta", "model_config"):
                continue
            if isinstance(node, ast.ClassDef):
                inner = getattr(owner, name)
                yield prefix + name, "enum" if issubclass(inner, enum.Enum) else f"class{_parameters(owner, name)}"
                yield from _members(inner, node.body, f"{prefix}{name}.")
            elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
                is_function = callable(getattr(owner, name))
                yield prefix + name, f"def{_parameters(owner, name)}" if is_function else "property"
            elif inspect.isclass(owner):
                value = getattr(owner, name).value if name in getattr(owner, "__members__", {}) else None
                yield prefix + name, f"member {value}" if isinstance(value, str) else "field"
            elif not isinstance(getattr(owner, name), logging.Logger | TypeVar):
                yield name, "constant"


def _defined_by(node):
    if isinstance(node, ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef):
        return [node.name]
    if not isinstance(node, ast.Assign | ast.AnnAssign):
        return []
    stored = [each for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)]
    return [each.id for each in stored if each not in ast.walk(node.value or ast.Pass())]


def _parameters(owner, name):
    """Such as `(path, *, durable=...)`."""
    signature = signature_of(owner, name)
    if signature is None:
        return ""
    bare = [
        inspect.Parameter(each.name, each.kind, default=each.empty if each.default is each.empty else ...)
        for each in signature.parameters.values()
    ]
    return str(inspect.Signature(bare)).replace("=Ellipsis", "=...")
