"""What an agent made that is no part of its change, and why."""

from collections.abc import Iterable, Mapping

from runs.files.text import join_truncated
from runs.git.changes import folders_of

# A path, and why it is left out. A folder's path ends in a slash.
LeftOut = tuple[str, str]

_MOST_NAMED = 20  # for each reason


def describe_left_out(left_out: Iterable[LeftOut]) -> str:
    """A line for each reason, for people and for the next attempt. Empty if nothing is left out."""
    paths_by_reason: dict[str, list[str]] = {}
    for path, why in left_out:
        paths_by_reason.setdefault(why, []).append(path)
    return "\n".join(
        f"Left out of the change: {join_truncated(paths, _MOST_NAMED)} ({why})."
        for why, paths in paths_by_reason.items()
    )


def reason_for(path: str, reasons: Mapping[str, str]) -> str | None:
    """Why this path is left out, by itself or with a folder that holds it."""
    for place in (*folders_of(path), path.rstrip("/")):
        if why := reasons.get(place) or reasons.get(f"{place}/"):
            return why
    return None
