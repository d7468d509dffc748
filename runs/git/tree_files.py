"""Reading the files of a commit or a tree, with no checkout."""

import secrets
from functools import cached_property

from runs.git.changes import LINK, SUBMODULE
from runs.git.command import Git


class TreeFiles:
    """Git is asked only for what is used, and only once."""

    def __init__(self, git: Git, tree: str) -> None:
        self._git = git
        self._tree = tree
        self._texts: dict[str, str] = {}

    @cached_property
    def _entries(self) -> dict[str, list[str]]:
        """Each path's mode, type and object."""
        listed = (entry.split("\t", 1) for entry in self._git.entries("ls-tree", "-r", "-z", self._tree))
        return {path: about.split() for about, path in listed}

    @cached_property
    def paths(self) -> set[str]:
        """Of files and links, but not of submodules."""
        return {path for path, (mode, _, _) in self._entries.items() if mode != SUBMODULE}

    @cached_property
    def links(self) -> dict[str, str]:
        """Each link's target."""
        paths = [path for path, (mode, _, _) in self._entries.items() if mode == LINK]
        return dict(zip(paths, link_targets(self._git, [self._entries[path][2] for path in paths]), strict=True))

    def read(self, path: str) -> str:
        """A file's text. Empty if there is no such file."""
        if path in self.paths and path not in self._texts:
            self._texts[path] = self._git("cat-file", "blob", self._entries[path][2])
        return self._texts.get(path, "")


def link_targets(git: Git, blobs: list[str]) -> list[str]:
    """What the links with these objects point to."""
    if not blobs:
        return []
    heading = secrets.token_hex()  # a target can hold any line that could be foreseen
    answers = "\n" + git("cat-file", f"--batch={heading}", stdin="".join(f"{blob}\n" for blob in blobs))
    return answers.split(f"\n{heading}\n")[1:]
