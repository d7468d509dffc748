"""Which files the canary breaks, and how."""

import re
from collections.abc import Iterable, Sequence
from pathlib import PurePosixPath

from runs.attempt.which_tests import tests_among
from runs.git.command import Git

MARK = "broken by the canary of Pawl"

# Valid in its language where it can be, so that it takes running the code to notice, and not just a linter.
_BROKEN_CODE = {
    ".py": f'raise RuntimeError("{MARK}")\n',
    ".rb": f'raise "{MARK}"\n',
    **dict.fromkeys([".pl", ".pm"], f'die "{MARK}";\n'),
    ".php": f'<?php throw new Exception("{MARK}");\n',
    **dict.fromkeys([".sh", ".bash"], f'#!/bin/sh\necho "{MARK}" >&2\nexit 1\n'),
    **dict.fromkeys([".js", ".mjs", ".cjs", ".jsx", ".ts", ".mts", ".cts", ".tsx"], f'throw new Error("{MARK}");\n'),
    **dict.fromkeys([".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".cu", ".m"], f"#error {MARK}\n"),
    ".rs": f'compile_error!("{MARK}");\n',
    **dict.fromkeys(
        [".go", ".java", ".kt", ".scala", ".cs", ".swift", ".zig", ".hs", ".ml", ".ex", ".erl", ".lua", ".jl", ".r"],
        f"{MARK} !)\n",
    ),
}
# What describes, builds or measures the code. A check that noticed only these would have proved nothing.
_ABOUT_THE_CODE = re.compile(
    r"""(^|/)(\.|(docs?|examples?|bench(es|marks?)?|node_modules)/)
      | (^|/)(setup|noxfile|versioneer|gulpfile|gruntfile|build|bench\w*)\.\w+$
      | (^|/)(readme|licen[cs]e|copying|changelog|requirements|constraints|cmakelists|(gnu)?makefile|justfile)[^/]*$
      | (^|/)(package(-lock)?|[tj]sconfig[^/]*)\.json$
      | \.(config\.\w+|bench\.\w+|d\.ts|md|rst|toml|cfg|ini|lock|mod|sum|mk)$""",
    re.VERBOSE | re.IGNORECASE,
)


def code_and_data(paths: Iterable[str], test_paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """The project's source files, and its other files that a check may be about. Tests are in neither."""
    own = [path for path in paths if not _ABOUT_THE_CODE.search(path)]
    tests = {*tests_among(own, test_paths), *tests_among(own, ())}
    own = [path for path in own if path not in tests]
    code = [path for path in own if _suffix(path) in _BROKEN_CODE]
    return code, [path for path in own if _suffix(path) not in _BROKEN_CODE]


def broken_text(path: str) -> str:
    return _BROKEN_CODE.get(_suffix(path), f"{MARK}\n")


def plain_files(git: Git, commit: str) -> dict[str, str]:
    """The mode of each of the commit's files, without links and submodules."""
    entries = (entry.split("\t", 1) for entry in git.entries("ls-tree", "-r", "-z", commit))
    return {path: about[:6] for about, path in entries if about.startswith("100")}


def commit_broken(git: Git, commit: str, modes: dict[str, str]) -> str:
    """A child of the commit, in which these files are broken. `git` has an index of its own."""
    git = git.without_fsync()
    blobs = {text: git("hash-object", "-w", "--stdin", stdin=text) for text in set(map(broken_text, modes))}
    git("read-tree", commit)
    entries = "".join(f"{mode} {blobs[broken_text(path)]}\t{path}\0" for path, mode in modes.items())
    git("update-index", "-z", "--index-info", stdin=entries)
    return git("commit-tree", "--no-gpg-sign", "-p", commit, git("write-tree"), stdin="The canary\n")


def _suffix(path: str) -> str:
    return PurePosixPath(path).suffix.lower()
