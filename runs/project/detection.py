"""Proposing a project file from what a repository holds. Nothing of the repository's, and no agent, is run."""

import posixpath
import re
import shutil
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from runs.agents.settings import installed
from runs.attempt.which_tests import tests_among
from runs.errors import PawlError, explain
from runs.files.text import printable
from runs.process import sandbox
from runs.project.proposal_text import as_commented_toml
from runs.project.stacks.compiled import detect_cargo, detect_go, detect_make
from runs.project.stacks.node import detect_node
from runs.project.stacks.python import detect_python
from runs.project.stacks.stack import SourceFolder, Stack, command, in_turn
from runs.project.user_files import UserFiles

Detector = Callable[[SourceFolder], Stack | None]
Placed = tuple[str, Stack]  # with its folder

_DETECTORS: dict[Detector, tuple[str, ...]] = {
    detect_python: ("pyproject.toml", "setup.py", "requirements.txt"),
    detect_node: ("package.json",),
    detect_cargo: ("Cargo.toml",),
    detect_go: ("go.mod", "go.work"),
}
_INSTALLED = re.compile(r"(^|/)(node_modules|site-packages|\.venv)/")
_NOT_THE_PRODUCT = re.compile(
    r"(^|/)(\.[^/]+|docs?|examples?|samples?|demos?|bench(es|marks?)?|fuzz|tests?|__tests__|testdata|fixtures?"
    r"|templates?|vendor|third[_-]party)(/|$)"
)
_TEST_FOLDER = re.compile(r"(.*?/)??(tests?|__tests__|spec|testdata)/")
_TEST_NAMES = {
    r"test_.*\.py": "**/test_*.py",
    r".*_test\.py": "**/*_test.py",
    r"conftest\.py": "**/conftest.py",
    r".*_test\.go": "**/*_test.go",
    r".*\.test\..*": "**/*.test.*",
    r".*\.spec\..*": "**/*.spec.*",
}
_DEEPEST_PROJECT = 3
_MOST_TEST_FOLDERS = 6


@dataclass(frozen=True)
class ProjectProposal:
    """A project file for a person to look over."""

    tools: list[str]  # such as "uv" and "npm". Empty if nothing was detected
    keys: dict[str, Any]
    notes: list[str] = field(default_factory=list)  # what the person should know before relying on it

    @property
    def text(self) -> str:
        """The keys as commented TOML."""
        return as_commented_toml(self.keys, self.tools)


def propose(root: Path) -> ProjectProposal:
    """The project file that suits this repository, with the agent program that this machine has."""
    files = UserFiles(root)
    paths = {path for path in files.paths if not _INSTALLED.search(path) and printable(path) == path}
    found = propose_for(SourceFolder(paths, files.read))
    keys = dict(found.keys)
    if preset := next((preset for preset, path in installed().items() if path), None):
        keys["roles"] = {"worker": {"preset": preset, "sandbox": not sandbox.unavailable_reason()}}
    programs = ["python3" if tool == "pip" else tool.lower() for tool in found.tools]
    missing = [f"`{program}` is not on the PATH. Install it." for program in programs if not shutil.which(program)]
    return ProjectProposal(found.tools, keys, found.notes + missing)


def propose_for(root: SourceFolder) -> ProjectProposal:
    """The keys that follow from the repository's files alone."""
    notes: list[str] = []
    stacks = _find_stacks(root, notes)
    if not stacks:
        return ProjectProposal([], {}, notes)
    folders = {folder for folder, _ in stacks}
    workdir = folders.pop() if len(folders) == 1 else ""
    keys = {
        "workdir": workdir,
        "setup": in_turn(*(_run_in(folder, stack.setup, workdir) for folder, stack in stacks)),
        "setup_cache": _setup_cache(stacks),
        "gate": in_turn(*(_run_in(folder, stack.gate, workdir) for folder, stack in stacks)),
        "test_paths": _test_paths(root.paths),
    }
    if not keys["gate"]:
        notes.append("No tests were found, so there is no gate. Add one: without it, nothing stops a broken change.")
    tools = list(dict.fromkeys(stack.tool for _, stack in stacks))
    return ProjectProposal(tools, {key: value for key, value in keys.items() if value}, notes)


def _find_stacks(root: SourceFolder, notes: list[str]) -> list[Placed]:
    """Each project that has a gate. If none has, the projects at the root, with make's test target as their gate."""
    stacks = [placed for detector in _DETECTORS for placed in _find_with(detector, root, notes)]
    if tested := [(folder, stack) for folder, stack in stacks if stack.gate]:
        return tested
    stacks = [(folder, stack) for folder, stack in stacks if not folder]
    if make := _try(detect_make, root, notes):
        if any(".venv" in stack.setup for _, stack in stacks):
            make = replace(make, gate=in_turn(". .venv/bin/activate", make.gate))
        stacks.append(("", make))
    return stacks


def _find_with(detector: Detector, root: SourceFolder, notes: list[str]) -> list[Placed]:
    """One ecosystem's projects. One that is tested, or is a workspace, stands for all in the folders below it."""
    folders = {posixpath.dirname(path) for path in root.paths if posixpath.basename(path) in _DETECTORS[detector]}
    found: list[Placed] = []
    for folder in sorted(folders | {""}):
        outer = [stack for above, stack in found if not above or folder.startswith(f"{above}/")]
        is_covered = any(stack.gate or stack.is_workspace for stack in outer)
        if is_covered or folder.count("/") >= _DEEPEST_PROJECT or _NOT_THE_PRODUCT.search(folder):
            continue
        if stack := _try(detector, root.within(folder) if folder else root, notes):
            found.append((folder, stack))
    return found


def _try(detector: Detector, folder: SourceFolder, notes: list[str]) -> Stack | None:
    """A manifest that can't be read is noted, and the rest of the repository is still looked at."""
    try:
        return detector(folder)
    except (PawlError, OSError) as error:
        notes.append(f"{explain(error)} Nothing is proposed from it.")
        return None


def _run_in(folder: str, line: str, workdir: str) -> str:
    """The command as it is written in `workdir`."""
    if not line or folder == workdir:
        return line
    return f"({in_turn(command('cd', f'./{folder}' if folder.startswith('-') else folder), line)})"


def _setup_cache(stacks: list[Placed]) -> dict[str, list[str]]:
    """A restored cache skips all of setup, so there is one only if it holds all that setup makes."""
    installing = [(folder, stack) for folder, stack in stacks if stack.key_paths]
    if not installing or not all(stack.made_paths for _, stack in installing):
        return {}
    return {
        "key_paths": [posixpath.join(folder, path) for folder, stack in installing for path in stack.key_paths],
        "paths": [posixpath.join(folder, path) for folder, stack in installing for path in stack.made_paths],
    }


def _test_paths(paths: Collection[str]) -> list[str]:
    """Patterns for the tests that the repository has: their folders, and the names of those that lie beside code."""
    folders: set[str] = set()
    names: set[str] = set()
    for path in tests_among(paths, []):
        if folder := _TEST_FOLDER.match(path):
            folders.add(folder[0])
            continue
        name = posixpath.basename(path)
        if usual := next((pattern for form, pattern in _TEST_NAMES.items() if re.fullmatch(form, name)), None):
            names.add(usual)
        elif name.endswith((".py", ".js", ".mjs", ".cjs", ".ts", ".rs", ".c", ".sh")):
            names.add(path)
    if len(folders) > _MOST_TEST_FOLDERS:
        folders = {f"**/{posixpath.basename(folder.rstrip('/'))}/" for folder in folders}
    return [*sorted(f"{folder}**" for folder in folders), *sorted(names)]
