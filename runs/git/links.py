"""Where the links of a tree lead. Decisions only: no clock, file or process."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass

_MOST_LINKS = 40  # as many as Linux follows


@dataclass(frozen=True)
class ResolvedPath:
    path: str | None  # from the root. None outside the repository, in a `.git`, or in a loop
    by_way_of: list[str]  # every path that is stepped on


def follow(path: str, links: Mapping[str, str]) -> ResolvedPath:
    """Resolve a path as the system would. `links` holds each link's target."""
    here: list[str] = []
    ahead = path.split("/")
    visited: list[str] = []
    followed = 0
    while ahead:
        name = ahead.pop(0)
        if name.lower() == ".git" or (name == ".." and not here):
            return ResolvedPath(None, visited)
        if name == "..":
            here.pop()
        elif name not in ("", "."):
            visited.append("/".join([*here, name]))
            target = links.get(visited[-1])
            if target is None:
                here.append(name)
                continue
            followed += 1
            if target.startswith("/") or followed > _MOST_LINKS:
                return ResolvedPath(None, visited)
            ahead = target.split("/") + ahead
    return ResolvedPath("/".join(here), visited)


def leading_out(before: Mapping[str, str], after: Mapping[str, str]) -> set[str]:
    """The changes of links to undo, so that no link leaves the repository that didn't already."""
    undone: set[str] = set()
    links = dict(after)
    while blamed := _to_blame(before, links):
        undone.update(blamed)
        links = {path: target for path, target in links.items() if path not in blamed}
        links |= {path: before[path] for path in blamed if path in before}
    return undone


def _to_blame(before: Mapping[str, str], after: Mapping[str, str]) -> Collection[str]:
    changed = {path for path in (*before, *after) if before.get(path) != after.get(path)}
    leaving = {path: way for path in after if (way := follow(path, after)).path is None}
    if direct := changed.intersection(leaving):
        return direct
    # An old link can be sent outside by a change to another that it passes through.
    newly = [way for path, way in leaving.items() if follow(path, before).path is not None]
    return changed.intersection(step for way in newly for step in way.by_way_of)
