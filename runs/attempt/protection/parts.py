"""Tests, benchmarks and a test runner's settings that no path sets apart, such as the tests in a Rust source file."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass

from runs.git.changes import ABSENT, SUBMODULE, PathChange
from runs.git.command import Git


@dataclass(frozen=True)
class Part:
    """Stretches of text, in the files of certain names."""

    words: str
    files: str  # a regex for a file's name
    text: str  # a regex for one stretch
    may_be_added: bool = False  # a further stretch weakens nothing
    is_among_the_code: bool = False  # so allowing its file isn't meant to open it

    def is_in(self, path: str) -> bool:
        return bool(re.fullmatch(self.files, posixpath.basename(path)))

    def stretches(self, text: str) -> list[str]:
        return [stretch.strip() for stretch in re.findall(self.text, text, re.MULTILINE)]

    def is_altered(self, before: str, after: str) -> bool:
        old = self.stretches(before)
        new = self.stretches(after)
        return not set(old).issubset(new) if self.may_be_added else old != new

    def put_back(self, before: str, after: str) -> str:
        """The text as it is afterwards, but with this part as it was before."""
        rest = re.sub(self.text, "", after, flags=re.MULTILINE)
        return "\n".join([rest, *self.stretches(before), ""])


# A stretch may run to the end of its file, so that no text makes the search start over and over.
_TO_THE_CLOSING_BRACE = r"(?s:.*?)(?:^\}|\Z)"
PARTS = {
    "pytest files": Part("pytest's settings", r"conftest\.py|\.?pytest\.(ini|toml)", r"(?s:.+)"),
    "pytest tables": Part(
        "pytest's settings",
        r"pyproject\.toml|setup\.cfg|tox\.ini",
        r"^[ \t]*\[(?:tool[.:])?pytest\b.*(?:\n(?![ \t]*\[[^]\n,]+\]+[ \t\r]*(?:#|$)).*)*",
    ),
    "node files": Part(
        "the test runner's settings",
        r"(ava|jest|vitest)\.(config|workspace)\.\w+|\.mocharc\.\w+|mocha\.opts",
        r"(?s:.+)",
    ),
    # A build's settings, unless they have a section for vitest.
    "vite files": Part("vitest's settings", r"vite\.config\.\w+", r"""\A(?s:.*\btest["']?\s*[:,}].*)"""),
    "cargo tests": Part(
        "its tests",
        r".*\.rs",
        rf"^#\[cfg\(test\)\]\s*(?:#\[.*\]\s*)*(?:pub\S* )?mod \w+\s*(?:;|\{{{_TO_THE_CLOSING_BRACE})",
        may_be_added=True,
        is_among_the_code=True,
    ),
    "go benchmarks": Part(
        "its benchmarks", r".*_test\.go", rf"^func [Bb]ench{_TO_THE_CLOSING_BRACE}", may_be_added=True
    ),
}
OF_TESTS = ("pytest files", "pytest tables", "node files", "vite files", "cargo tests")
NODE_TEST_RUNNERS = ("ava", "jest", "mocha")  # each has config files, and a key of its name in package.json


def parts_run_by(program: str, arguments: list[str]) -> list[str]:
    """The names of the parts that a check is made of, if it runs this command."""
    if program in ("pytest", "py.test"):
        return ["pytest files", "pytest tables"]
    if program in NODE_TEST_RUNNERS:
        return ["node files"]
    if program == "vitest":
        return ["node files", "vite files"]
    if program == "cargo" and {"test", "nextest"}.intersection(arguments):
        return ["cargo tests"]
    if program == "go" and any(re.match(r"--?(test\.)?bench(=|$)", word) for word in arguments):
        return ["go benchmarks"]
    return []


def altered_part(git: Git, change: PathChange, names: Iterable[str]) -> Part | None:
    """Which of these parts a change to one file alters, if any."""
    parts = (PARTS[name] for name in names)
    return next((part for part in parts if part.is_in(change.path) and part.is_altered(*texts(git, change))), None)


def texts(git: Git, change: PathChange) -> tuple[str, str]:
    """The file before and after. One that is absent is empty."""

    def read(mode: str, blob: str) -> str:
        return "" if mode in (ABSENT, SUBMODULE) else git("cat-file", "blob", blob)

    return read(change.old_mode, change.old), read(change.mode, change.new)
