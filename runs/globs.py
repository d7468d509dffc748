"""Path patterns, matched against whole paths from the repository's root."""

import re
from collections.abc import Iterable

from wcmatch import fnmatch

_FLAGS = fnmatch.BRACE | fnmatch.DOTMATCH | fnmatch.CASE | fnmatch.FORCEUNIX


def from_root(pattern: str) -> str:
    """`./tests/` and `/tests` both mean `tests`."""
    return re.sub(r"^(\.?/)+", "", pattern.strip()).rstrip("/")


class Globs:
    def __init__(self, patterns: Iterable[str]) -> None:
        self._matcher = fnmatch.compile([form for pattern in patterns for form in _forms(pattern)], flags=_FLAGS)

    def match(self, path: str) -> bool:
        return self._matcher.match(path)


def _forms(pattern: str) -> list[str]:
    path = from_root(pattern)
    if path in ("", "."):
        return ["*"]
    # The escaped form lets a real name with brackets, such as app/[id], stand for itself.
    forms = [re.sub(r"(?<![^/{,])\*\*/", "{,*/}", path), fnmatch.escape(path)]
    names_folder = pattern.endswith("/") or not re.search(r"[*?][^/]*$", path)
    return forms + [f"{form}/*" for form in forms if names_folder]
