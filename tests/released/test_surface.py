"""Every route, flag and public Python name of a release still resolves, and takes its old arguments."""

import inspect
import json
import os
import subprocess
import sys
from contextlib import closing
from functools import reduce
from importlib import import_module
from inspect import Parameter
from pathlib import Path

import pytest

from tests.released import surface
from tests.support.fleet import Fleet
from tests.support.lab import wait_for

POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)


@pytest.fixture(params=sorted(Path(__file__).parent.glob("*/surface.json")), ids=lambda path: path.parent.name)
def released(request):
    return json.loads(request.param.read_text())


def report(problems):
    return f"{len(problems)} broken:\n" + "\n".join(problems)


def problems_of_module(module, names):
    package, _, last = module.rpartition(".")
    try:
        forms = [import_module(module)]
        if package:  # as `from package import last` finds it
            forms.append(getattr(__import__(package, fromlist=[last]), last))
    except (ImportError, AttributeError) as error:
        return [f"{module}: can't be imported: {error}"]
    found = [(name, problem_of_name(form, name, was)) for form in forms for name, was in names.items()]
    return [f"{module}.{name}: {problem}" for name, problem in dict.fromkeys(found) if problem]


def problem_of_name(module, dotted, was):
    *outer, name = dotted.split(".")
    try:
        owner = reduce(getattr, outer, module)
    except AttributeError:
        return None  # the class itself is reported
    if not (hasattr(owner, name) or (outer and name in fields_of(owner))):
        return f"is gone (it was: {was})"
    if was.startswith("member "):
        value = getattr(getattr(owner, name), "value", None)
        return None if was == f"member {value}" else f"has the value {value!r} (it was: {was})"
    if was.startswith(("def", "class")) and not callable(getattr(owner, name, None)):
        return f"can't be called (it was: {was})"
    if was == "property" and inspect.isfunction(getattr(owner, name, None)):
        return "is now a method (it was a property)"
    if was.endswith(")"):
        return problem_of_calls(was[was.index("(") + 1 : -1], surface.signature_of(owner, name))
    return None


def fields_of(owner):
    """Those that a dataclass, a pydantic model or a form doesn't keep as attributes of the class."""
    annotated = {name for base in getattr(owner, "__mro__", []) for name in inspect.get_annotations(base)}
    return annotated | set(getattr(owner, "model_fields", [])) | set(getattr(owner, "base_fields", []))


def problem_of_calls(parameters, signature):
    if signature is None:
        return f"has no signature (it took: {parameters})"
    for args, keywords in calls(inspect.signature(eval(f"lambda {parameters}: None"))):
        call = ", ".join([*args, *(f"{name}=" for name in keywords)])
        try:
            bound = signature.bind(*args, **{name: name for name in keywords})
        except TypeError as error:
            return f"refuses ({call}): {error}"
        for name, given in bound.arguments.items():
            if isinstance(given, str) and given != name and given in signature.parameters:
                return f"takes the {given} of ({call}) for {name}"
    return None


def calls(signature):
    """The required arguments alone, and all of them; each by position and by keyword. An argument is its own name."""
    every = list(signature.parameters.values())
    named = [each for each in every if each.kind not in (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)]
    for given in ([each for each in named if each.default is Parameter.empty], named):
        for kinds in (POSITIONAL, [Parameter.POSITIONAL_ONLY]):
            args = [each.name for each in given if each.kind in kinds]
            yield args, [each.name for each in given if each.kind not in kinds]


def test_every_name_is_in_its_old_module_and_takes_its_old_arguments(released):
    problems = [each for module, names in released["modules"].items() for each in problems_of_module(module, names)]
    assert not problems, report(problems)


@pytest.mark.parametrize(
    ("now", "problem"),
    [
        (lambda a, b=1, extra=2, *, c=3: None, None),
        (lambda a, b, *, c=3: None, "refuses (a): missing a required argument: 'b'"),
        (lambda a, b=1: None, "refuses (a, b, c=): got an unexpected keyword argument 'c'"),
        (lambda a, /, b=1, *, c=3: None, "refuses (a=)"),
        (lambda b=1, a=0, *, c=3: None, "takes the a of (a) for b"),
    ],
)
def test_a_changed_signature_is_noticed(now, problem):
    found = problem_of_calls("a, b=..., *, c=...", inspect.signature(now))
    assert found.startswith(problem) if problem else found is None


@pytest.mark.parametrize("part", ["routes", "operations", "sockets", "commands"])
def test_every_route_and_flag_is_still_there(released, part):
    missing = sorted(set(released[part]) - set(getattr(surface, part)()))
    assert not missing, report(missing)


def test_what_migrations_name_is_still_there(released):
    places = [path.rpartition(".") for path in released["stored"]]
    problems = [each for module, _, name in places for each in problems_of_module(module, {name: "class"})]
    assert not problems, report(problems)


@pytest.mark.slow
def test_what_an_old_server_spawns_still_runs(released, lab):
    """Given no arguments, a program asks for them. A module that only imports another would exit with 0."""
    problems = []
    for module, flags in released["spawned"].items():
        done = subprocess.run([sys.executable, "-m", module], cwd=lab.base, env=lab.env, capture_output=True, text=True)
        if not any(sign in done.stderr for sign in ("usage:", "IndexError")):
            problems.append(f"-m {module}: doesn't ask for its arguments: exit {done.returncode}, {done.stderr[-300:]}")
        problems += [f"-m {module}: has no {flag}" for flag in flags if flag not in done.stderr]
    assert not problems, report(problems)


@pytest.mark.fleet
@pytest.mark.skipif("PAWL_TEST_DATABASE_URL" not in os.environ, reason="left to `make test-fleet`")
def test_a_worker_takes_the_jobs_that_an_old_server_queued(released, lab):
    import psycopg

    with closing(Fleet(lab)) as fleet, psycopg.connect(fleet.postgres.url, autocommit=True) as database:
        for task, arguments in released["tasks"].items():
            insert = "INSERT INTO procrastinate_jobs (queue_name, task_name, args) VALUES ('pawl:one', %s, %s)"
            database.execute(insert, [task, json.dumps(dict.fromkeys(arguments, 1))])
        fleet.join("one")
        wait_for(
            lambda: not database.execute("SELECT FROM procrastinate_jobs WHERE status IN ('todo', 'doing')").rowcount
        )
        ends = dict(database.execute("SELECT task_name, status FROM procrastinate_jobs").fetchall())
    assert ends == dict.fromkeys(released["tasks"], "succeeded")
