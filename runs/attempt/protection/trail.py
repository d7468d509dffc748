"""Where a check has got to as it is followed, and what has been found on the way."""

import posixpath
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import Protocol

from runs.attempt.protection.found import entry, parse_manifest
from runs.attempt.protection.shell import UNKNOWN
from runs.files.text import printable
from runs.git.links import follow

ROOT = "/\x02"  # stands for the checkout's folder, wherever that will be

_CHECK_WORDS = re.compile(
    r"(?<![a-z])((run|conf|unit|py)?test(s|ing)?|specs?|(run)?bench\w*|check(s|er)?|verif\w+|validate|scor(e|er|ing)"
    r"|eval(uate|uation|uator)?|gate|lint|measure|perf|grade|judge|hold_?out|harness|e2e|smoke|ci)(?![a-z])"
)
_BENCHMARK_FOLDERS = frozenset({"bench", "benches", "benchmark", "benchmarks"})
_TOOLING_FOLDERS = frozenset({"script", "scripts", "tools", "hack", "dev", ".github", ".pawl"})


class RepositoryFiles(Protocol):
    @property
    def paths(self) -> Collection[str]: ...

    @property
    def links(self) -> Mapping[str, str]: ...

    def read(self, path: str) -> str: ...


@dataclass(frozen=True)
class KnownFiles:
    """Files that are already in memory. One without a text is empty."""

    paths: Collection[str]
    texts: Mapping[str, str] = field(default_factory=dict)
    links: Mapping[str, str] = field(default_factory=dict)

    def read(self, path: str) -> str:
        return self.texts.get(path, "")


@dataclass
class Scope:
    """One shell's state. `cd` and assignments change it."""

    cwd: str  # absolute, starting with ROOT if it is in the checkout
    source: str  # what is being read, for a warning: a file, or such as "the gate"
    variables: dict[str, str] = field(default_factory=dict)
    is_direct: bool = False  # it is the configured command itself, not a script or a recipe that it leads to
    is_a_check: bool = True  # and not setup or teardown
    open_tests: Collection[str] = ()  # stay open where a script or a recipe hands them to a test runner
    depth: int = 0
    pushed: list[str] = field(default_factory=list)

    def subshell(self, folder: str = ".") -> "Scope":
        cwd = self.absolute(folder)
        return replace(self, cwd=cwd, variables=dict(self.variables), depth=self.depth + 1, pushed=[])

    def inside(self, source: str, folder: str = ".") -> "Scope":
        """The scope of a script or a recipe that is run from here."""
        return replace(self.subshell(folder), source=source, is_direct=False)

    def leaves_open(self, path: str) -> bool:
        return not self.is_direct and path in self.open_tests

    def absolute(self, word: str) -> str:
        path = posixpath.join(self.cwd, word)
        return UNKNOWN if UNKNOWN in path else posixpath.normpath(path)

    def path(self, word: str) -> str | None:
        """From the repository's root. None if it is outside, or can't be told."""
        path = self.absolute(word)
        return path.removeprefix(ROOT).lstrip("/") if f"{path}/".startswith(f"{ROOT}/") else None


class Trail:
    """Collects what is found. `follow` reads more shell text, for the readers of Makefiles and manifests."""

    def __init__(self, repository: RepositoryFiles, follow_text: Callable[[str, Scope], str]) -> None:
        self.repository = repository
        self.follow = follow_text
        self.files: set[str] = set()
        self.shadows: set[str] = set()
        self.entries: dict[str, list[list[str]]] = {}
        self.absent_entries: dict[str, list[list[str]]] = {}
        self.parts: set[str] = set()
        self.runs_benchmarks = False
        self.checks_met = 0  # how often a protected file or entry, or a test runner, has been come to
        self.doubts: list[tuple[str, str]] = []  # each with the file that it is about, if it is about one
        self._seen: set[tuple[str, ...]] = set()

    def is_first(self, *visit: str) -> bool:
        """Whether this is new, so that scripts that call each other are read once."""
        is_new = visit not in self._seen
        self._seen.add(visit)
        return is_new

    def find(self, word: str, scope: Scope) -> str | None:
        """The tracked file that a word leads to, through any links."""
        path = scope.path(word)
        target = path and follow(path, self.repository.links).path
        return target if target and target in self.repository.paths else None

    def protect(self, word: str, scope: Scope) -> str | None:
        """Protect the file that a word leads to, and the links on the way. Returns that file."""
        if path := scope.path(word):
            way = follow(path, self.repository.links)
            self.files.update(step for step in way.by_way_of if step in self.repository.paths)
        if found := self.find(word, scope):
            self.checks_met += 1
        return found

    def forbid(self, word: str, scope: Scope) -> None:
        """Protect this file if it exists, and otherwise keep it from being made."""
        path = scope.path(word)
        if path and not self.protect(word, scope) and (target := follow(path, self.repository.links).path):
            self.shadows.add(target)

    def protect_first(self, names: Collection[str], scope: Scope) -> str | None:
        """Protect the first of these that exists, and forbid those that a tool would take before it."""
        if not any(self.find(name, scope) for name in names):
            return None
        for name in names:
            self.forbid(name, scope)
            if path := self.find(name, scope):
                return path
        return None

    def protect_entry(self, manifest: str, *keys: str) -> None:
        """Keep an entry from being changed or, if the manifest lacks it, from being added."""
        self.checks_met += 1
        exists = entry(parse_manifest(manifest, self.repository.read(manifest)), keys) is not None
        entries = (self.entries if exists else self.absent_entries).setdefault(manifest, [])
        if list(keys) not in entries:
            entries.append(list(keys))

    def cannot_tell(self, scope: Scope, written: str) -> None:
        shown = printable(" ".join(written.replace(f"{ROOT}/", "").replace(UNKNOWN, "…").split()))[:120]
        self.doubt(f"Pawl can't tell what `{shown}` runs in {scope.source}, so an agent may be able to change it.")

    def doubt(self, sentence: str, about: str = "") -> None:
        self.doubts.append((about, printable(f"{sentence} List any file that is part of the checks in `protect`.")))


def is_source_code(path: str) -> bool:
    return "src" in path.split("/")[:-1]


def looks_like_a_check(path: str) -> bool:
    """Whether a program that a script runs is, by its name, a part of the check and not the code under test."""
    if is_source_code(path):
        return bool(re.search(r"(?<![a-z])(tests?|spec|bench(marks?)?)(?![a-z])", path.lower()))
    return has_a_checks_word(path)


def is_in_a_benchmark_folder(path: str) -> bool:
    return not is_source_code(path) and not _BENCHMARK_FOLDERS.isdisjoint(path.split("/")[:-1])


def is_tooling(path: str) -> bool:
    """Whether it is in a folder where projects keep their own helpers, rather than what they ship."""
    return not is_source_code(path) and not _TOOLING_FOLDERS.isdisjoint(path.split("/")[:-1])


def has_a_checks_word(name: str) -> bool:
    return bool(_CHECK_WORDS.search(name.lower()))


def upwards(scope: Scope) -> list[str]:
    """The scope's folder and those above it in the checkout, the nearest first, as absolute paths."""
    path = scope.path(".")
    if path is None:
        return []
    parts = path.split("/") if path else []
    return [posixpath.join(ROOT, *parts[:length]) for length in range(len(parts), -1, -1)]
