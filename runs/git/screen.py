"""The parts of any change that never land: litter, links that lead out, submodules, and what Pawl put there."""

import re

from runs.git.changes import LINK, SUBMODULE, PathChange, folders_of
from runs.git.command import Git
from runs.git.ignore_rules import ignored_in
from runs.git.left_out import reason_for
from runs.git.links import leading_out
from runs.git.litter import is_tool_cache, litter_among
from runs.git.tree_files import TreeFiles, link_targets
from runs.globs import Globs

LEADS_OUT = "a link that leads out of the repository"
HIDES_A_FOLDER = "a link in place of an ignored folder, which merging it would delete"
A_SUBMODULE = "a submodule can't be added, moved or removed"
KEPT = "in keep_paths, copy_paths or setup_cache, which are never part of a change"


def screen(git: Git, parent: str, changes: list[PathChange], kept: Globs) -> tuple[list[PathChange], dict[str, str]]:
    """The changes to `parent` that may land, and why each of the others may not."""
    files = TreeFiles(git, parent)
    changes = [change for change in changes if not (change.is_new and is_tool_cache(change.path))]
    reasons = {outermost: KEPT for change in changes if (outermost := kept_part(change.path, kept))}
    reasons |= _submodules(git, changes)
    new = {change.path for change in changes if change.is_new and not reason_for(change.path, reasons)}
    if litter_among(new):  # only then are the tracked files worth listing
        reasons |= litter_among(new, files.paths)
    reasons |= _links_over_ignored_folders(git, parent, _apart_from(changes, reasons))
    reasons |= dict.fromkeys(links_leading_out(git, files, _apart_from(changes, reasons)), LEADS_OUT)
    outermost_only = {path: why for path, why in reasons.items() if not reason_for(_folder(path), reasons)}
    return _apart_from(changes, reasons), outermost_only


def displaced_by_links(changes: list[PathChange], refused: dict[str, str]) -> list[str]:
    """The tracked files that were replaced, alone or with their folder, by a link that is refused."""
    links = {path: why for path, why in refused.items() if why in (LEADS_OUT, HIDES_A_FOLDER)}
    return [change.path for change in changes if not change.is_new and reason_for(change.path, links)]


def links_leading_out(git: Git, parent: TreeFiles, changes: list[PathChange]) -> list[str]:
    """The paths whose change would let a link leave the repository."""
    of_links = [change for change in changes if LINK in (change.old_mode, change.mode)]
    if not of_links:
        return []
    changed = {change.path for change in of_links}
    after = {path: target for path, target in parent.links.items() if path not in changed}
    made = [change for change in of_links if change.mode == LINK]
    after |= zip((change.path for change in made), link_targets(git, [change.new for change in made]), strict=True)
    return sorted(leading_out(parent.links, after))


def kept_part(path: str, kept: Globs) -> str | None:
    """The outermost folder of this path that is kept, or else the path if it is."""
    if not kept.match(path):
        return None
    return next((f"{folder}/" for folder in folders_of(path) if kept.match(folder)), path)


def _submodules(git: Git, changes: list[PathChange]) -> dict[str, str]:
    """The changes to submodules, and one to .gitmodules that would set it at odds with them."""
    return {
        change.path: A_SUBMODULE
        for change in changes
        if SUBMODULE in (change.old_mode, change.mode)
        or (change.path == ".gitmodules" and _declared_paths(git, change.old) != _declared_paths(git, change.new))
    }


def _declared_paths(git: Git, blob: str) -> set[str]:
    """The paths that a version of .gitmodules lists. The name of an absent version is all zeros."""
    text = git("cat-file", "blob", blob) if blob.strip("0") else ""
    return set(re.findall(r"(?mi)^\s*path\s*=\s*(.*?)\s*$", text))


def _links_over_ignored_folders(git: Git, parent: str, changes: list[PathChange]) -> dict[str, str]:
    as_folders = [f"{change.path}/" for change in changes if change.is_new and change.mode == LINK]
    return {folder.rstrip("/"): HIDES_A_FOLDER for folder in sorted(ignored_in(git, parent, as_folders))}


def _apart_from(changes: list[PathChange], reasons: dict[str, str]) -> list[PathChange]:
    return [change for change in changes if not reason_for(change.path, reasons)] if reasons else changes


def _folder(path: str) -> str:
    return path.rstrip("/").rpartition("/")[0]
