"""What a tree's own ignore rules say, whatever the checkout's have become."""

import posixpath
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from runs.git.command import Git


def is_ignore_file(path: str) -> bool:
    return posixpath.basename(path) == ".gitignore"


def ignored_in(git: Git, tree: str, paths: Collection[str]) -> set[str]:
    """Those of the paths that a checkout of `tree` would ignore. A folder's path ends in a slash."""
    if not paths:
        return set()
    with TemporaryDirectory(dir=git.env["GIT_DIR"]) as scratch:
        folder = Path(scratch, "tree")
        folder.mkdir()
        git = replace(git, cwd=folder, env={**git.env, "GIT_WORK_TREE": str(folder)}).using_index(
            Path(scratch, "index")
        )
        git("read-tree", tree)
        rules = filter(is_ignore_file, git.entries("ls-files", "-z"))
        git("checkout-index", "-z", "--stdin", stdin="".join(f"{path}\0" for path in rules))
        asked = "".join(f"./{path}\0" for path in paths)  # so that a leading colon is no pathspec's magic
        ignored = git("check-ignore", "-z", "--no-index", "--stdin", stdin=asked, may_be_absent=True)
    return {path.removeprefix("./") for path in ignored.split("\0") if path}
