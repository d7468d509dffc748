"""What git says of a merge's conflicts. Many leave no marker, as in a binary, a deleted or a renamed file."""

import posixpath
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from runs.git.command import Git
from runs.git.merge import between


@dataclass(frozen=True)
class MergeConflict:
    """One conflict. It has several paths if a file was moved."""

    words: str  # git's own
    sides: tuple[str, str]  # the commit that is merged into, and the one that is merged
    held: dict[str, list[str]]  # for each path, the sides whose version the merge holds

    def is_named_in(self, text: str) -> bool:
        """Whether the text has one of its paths, or that file's bare name."""
        names = [re.escape(path) for path in self.held]
        names += ["(?<!/)" + re.escape(posixpath.basename(path)) for path in self.held]
        return bool(re.search(rf"(?<![\w.-])(?:{'|'.join(names)})(?![\w-]|\.\w)", text))


def paths_of(conflicts: Iterable[MergeConflict]) -> list[str]:
    return list(dict.fromkeys(path for conflict in conflicts for path in conflict.held))


def merge_and_explain(git: Git, commit: str, onto: str) -> tuple[str, list[str], list[MergeConflict]]:
    """The merge's tree, the paths that conflict, and what is the matter with them."""
    merge = ("merge-tree", "--write-tree", "-z", "--name-only", onto, commit)
    fields = iter(git.entries(*merge, may_be_absent=True))
    tree = next(fields)
    conflicted = list(iter(lambda: next(fields, ""), ""))
    messages: dict[tuple[str, ...], list[str]] = {}
    for count in fields:
        *paths, kind, words = islice(fields, int(count) + 2)
        if kind.startswith("CONFLICT") and any(path in conflicted for path in paths):
            messages.setdefault(tuple(paths), []).append(words.strip())
    differing = {side: set(between(git, side, tree).paths) for side in (onto, commit) if messages}
    conflicts = []
    for group, said in messages.items():
        held = {path: [side for side in differing if path not in differing[side]] for path in group}
        conflicts.append(MergeConflict("\n".join(said), (onto, commit), held))
    return tree, conflicted, conflicts
