"""Projects of pip, uv and Poetry. Each gets a virtualenv inside its checkout, so that its checks run its own code."""

import configparser
import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any

from runs.project.stacks.stack import SourceFolder, Stack, command, in_turn, table_at

PYTHON = ".venv/bin/python"
_MAKE_VENV = "python3 -m venv .venv"
_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_LOCK_FILES = {"pip": [], "uv": ["uv.lock"], "Poetry": ["poetry.lock"]}  # written by an install that finds none
_FOR_TESTS = ("test", "tests", "testing")
_FOR_DEVELOPERS = ("dev", "develop", "development")
_TEST_FILE = re.compile(r"(^|/)(test_[^/]*|[^/]*_test|tests?)\.py$")
_COMPILES = re.compile(r"ext[_-]modules|cythonize|maturin|mesonpy|scikit[_-]build|setuptools[_-]rust")
_VERSION_FILE = re.compile(r"""\b(?:write_to|version[_-]file)["']?\s*[=:]\s*["']([\w./-]+)["']""")


def detect_python(folder: SourceFolder) -> Stack | None:
    pyproject = folder.table("pyproject.toml")
    requirements = _requirements_files(folder)
    has_code = any(path.endswith((".py", ".pyi")) for path in folder.paths)
    signs = folder.present("uv.lock", "poetry.lock", "pytest.ini") or table_at(pyproject, "tool", "pytest")
    if not has_code or not (signs or requirements or _is_package(folder, pyproject)):
        return None
    manifests = folder.present(*_MANIFESTS)
    declared = "\n".join(map(folder.text, (*manifests, *requirements)))
    gate = _gate(folder, declared)
    runner = ["pytest"] if "pytest" in gate else []
    tools = table_at(pyproject, "tool")
    if folder.present("uv.lock") or "workspace" in table_at(tools, "uv"):
        tool, setup = "uv", _with_uv(folder, pyproject, runner)
    elif folder.present("poetry.lock") or "poetry" in tools:
        tool, setup = "Poetry", _with_poetry(folder, pyproject, runner)
    else:
        tool, setup = "pip", _with_pip(folder, pyproject, runner)
    is_workspace = "workspace" in table_at(tools, "uv")
    members = sorted(path for path in folder.paths if is_workspace and path.endswith("/pyproject.toml"))
    key_paths = [*manifests, *members, *folder.present("uv.lock", "poetry.lock"), *_included(folder, requirements)]
    new_lock = [name for name in _LOCK_FILES[tool] if not folder.present(name)]
    # Installing compiles such a project's own code, which a restored cache would skip.
    made_paths = [] if _COMPILES.search(declared) else [".venv", *new_lock, *_version_files(folder, declared)]
    return Stack(tool, gate, setup, key_paths, made_paths, is_workspace)


def _is_package(folder: SourceFolder, pyproject: dict[str, Any]) -> bool:
    """Whether there is something to install. A pyproject.toml may hold nothing but a linter's settings."""
    is_declared = "project" in pyproject or "build-system" in pyproject or table_at(pyproject, "tool", "poetry")
    return bool(is_declared or folder.present("setup.py"))


def _gate(folder: SourceFolder, declared: str) -> str:
    test_files = [path for path in folder.paths if _TEST_FILE.search(path)]
    if not test_files:
        return ""
    if folder.present("manage.py") and "pytest" not in declared:
        return f"{PYTHON} manage.py test"
    # pytest collects a file called test.py or tests.py only if it is named.
    is_collected = any(not re.search(r"(^|/)tests?\.py$", path) for path in test_files)
    return command(PYTHON, "-m", "pytest", "-q", *([] if is_collected else sorted(test_files)))


def _with_pip(folder: SourceFolder, pyproject: dict[str, Any], runner: list[str]) -> str:
    install = (PYTHON, "-m", "pip", "install", "-q")
    files = _requirements_files(folder)
    extras, groups = _test_dependencies(_extras(folder, pyproject), table_at(pyproject, "dependency-groups"))
    wanted = []
    if _is_package(folder, pyproject):
        wanted += ["-e", f".[{','.join(extras)}]" if extras else "."]
    wanted += [word for group in groups for word in ("--group", group)]
    wanted += [word for path in files for word in ("-r", path)]
    newer_pip = command(*install, "pip>=25.1") if groups else ""  # the first that knows --group
    return in_turn(_MAKE_VENV, newer_pip, command(*install, *wanted, *runner))


def _with_uv(folder: SourceFolder, pyproject: dict[str, Any], runner: list[str]) -> str:
    extras, groups = _test_dependencies(_extras(folder, pyproject), table_at(pyproject, "dependency-groups"))
    flags = ["--locked"] if folder.present("uv.lock") else []
    if "workspace" in table_at(pyproject, "tool", "uv"):
        flags.append("--all-packages")
    declared = "\n".join(map(folder.text, _MANIFESTS))
    name = table_at(pyproject, "project").get("name")
    if name and (_COMPILES.search(declared) or _version_files(folder, declared)):
        flags.append(f"--reinstall-package={name}")  # uv would reuse its last build, and write nothing into the source
    flags += [*(f"--extra={extra}" for extra in extras), *(f"--group={group}" for group in groups)]
    add_runner = command("uv", "pip", "install", "-q", "--python", PYTHON, *runner) if _lacks(folder, runner) else ""
    return in_turn("UV_PROJECT_ENVIRONMENT=.venv " + command("uv", "sync", *flags), add_runner)


def _with_poetry(folder: SourceFolder, pyproject: dict[str, Any], runner: list[str]) -> str:
    """Poetry installs into the virtualenv that is active, and otherwise into a shared one of its own."""
    poetry = table_at(pyproject, "tool", "poetry")
    extras, groups = _test_dependencies(
        [*_extras(folder, pyproject), *table_at(poetry, "extras")],
        [*table_at(poetry, "group"), *table_at(pyproject, "dependency-groups")],
    )
    flags = [*(f"--extras={extra}" for extra in extras), *(f"--with={group}" for group in groups)]
    install = command("poetry", "install", "--no-interaction", *flags)
    add_runner = command(PYTHON, "-m", "pip", "install", "-q", *runner) if _lacks(folder, runner) else ""
    return in_turn(_MAKE_VENV, ". .venv/bin/activate", install, add_runner)


def _lacks(folder: SourceFolder, runner: list[str]) -> bool:
    """Whether the gate needs a test runner that no lock file has."""
    locked = folder.text("uv.lock") + folder.text("poetry.lock")
    return any(f'\nname = "{name}"' not in locked for name in runner)


def _test_dependencies(extras: Collection[str], groups: Collection[str]) -> tuple[list[str], list[str]]:
    """The extras and the groups that tests need: those that are named for tests, or else those for developers."""
    names = _FOR_TESTS if {*extras, *groups} & {*_FOR_TESTS} else _FOR_DEVELOPERS
    return [name for name in names if name in extras], [name for name in names if name in groups]


def _extras(folder: SourceFolder, pyproject: dict[str, Any]) -> list[str]:
    extras = list(table_at(pyproject, "project", "optional-dependencies"))
    setup_cfg = configparser.ConfigParser(interpolation=None, strict=False)
    with suppress(configparser.Error):
        setup_cfg.read_string(folder.text("setup.cfg"))
        extras += setup_cfg.options("options.extras_require")
    if "extras_require" in (setup_py := folder.text("setup.py")):
        extras += re.findall(r"""["'](\w+)["']\s*:""", setup_py)
    return extras


def _requirements_files(folder: SourceFolder) -> list[str]:
    """requirements.txt, with the files that are named for tests, or else those for developers."""

    def named_for(purposes: tuple[str, ...]) -> list[str]:
        forms = ("requirements-{}", "requirements_{}", "{}-requirements", "{}_requirements", "requirements/{}")
        return folder.present(
            *(f"{form}.txt".format(name) for name in purposes for form in (*forms, "{}/requirements"))
        )

    return folder.present("requirements.txt") + (named_for(_FOR_TESTS) or named_for(_FOR_DEVELOPERS))


def _included(folder: SourceFolder, requirements: list[str]) -> list[str]:
    """The requirements files, with the others that they may bring in by `-r` or `-c`."""
    if not any(re.search(r"^\s*--?[rc]", folder.text(path), re.MULTILINE) for path in requirements):
        return requirements
    return sorted(path for path in folder.paths if re.search(r"(requirements|constraints).*\.(txt|in)$", path))


def _version_files(folder: SourceFolder, declared: str) -> list[str]:
    """The modules that installing writes into the source, for a project whose version comes from git."""
    return [path for path in _VERSION_FILE.findall(declared) if path not in folder.paths and ".." not in path]
