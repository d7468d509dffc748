"""Telling repositories apart whose folders have the same name."""

from collections import Counter
from collections.abc import Iterable
from pathlib import PurePath


def labels_of(paths: Iterable[str]) -> dict[str, str]:
    """For each path, its shortest end that no other path has: `app`, or `work/app` beside `home/app`."""
    ends = {path: _ends(path) for path in paths}
    uses = Counter(end for own in ends.values() for end in own)
    return {path: next((end for end in own if uses[end] == 1), path) for path, own in ends.items()}


def _ends(path: str) -> list[str]:
    """The shortest first."""
    parts = PurePath(path).parts
    return [str(PurePath(*parts[start:])) for start in reversed(range(len(parts)))]
