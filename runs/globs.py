"""Path patterns, matched against whole paths from the repository's root."""

import re
from collections.abc import Iterable

_MOST_FORMS = 1000


def from_root(pattern: str) -> str:
    """`./tests/` and `/tests` both mean `tests`."""
    return re.sub(r"^(\.?/)+", "", pattern.strip()).rstrip("/")


def names_folder(pattern: str) -> bool:
    """Whether it also stands for all below what it matches."""
    return pattern.endswith("/") or not re.search(r"[*?][^/]*$", from_root(pattern))


class Globs:
    def __init__(self, patterns: Iterable[str]) -> None:
        """Raises ValueError if one of them stands for too many."""
        from wcmatch import fnmatch  # here, since `pawl status` has no use for it

        forms = [form for pattern in patterns for form in _forms(pattern)]
        flags = fnmatch.BRACE | fnmatch.DOTMATCH | fnmatch.CASE | fnmatch.FORCEUNIX
        self._matcher = fnmatch.compile(forms, flags=flags, limit=0)

    def match(self, path: str) -> bool:
        return self._matcher.match(path)


def _forms(pattern: str) -> list[str]:
    import bracex
    from wcmatch import fnmatch

    path = from_root(pattern)
    if path in ("", "."):
        return ["*"]
    # The escaped form lets a real name with brackets, such as app/[id], stand for itself.
    forms = [re.sub(r"(?<![^/{,])\*\*/", "{,*/}", path), fnmatch.escape(path)]
    try:
        bracex.expand(forms[0], limit=_MOST_FORMS)
    except bracex.ExpansionLimitException:
        raise ValueError(f"{pattern!r} stands for too many patterns (over {_MOST_FORMS}). Use * for a part") from None
    return forms + [f"{form}/*" for form in forms if names_folder(pattern)]
