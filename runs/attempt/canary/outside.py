"""Ways out of a checkout that setup has made: links to the user's code, and installs that others share."""

import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path, PurePosixPath

from runs.attempt.canary.python_imports import places_named_in


def link_to_users_code(tree: Path, root: Path, code: Collection[str]) -> tuple[Path, Path] | None:
    """A link in the checkout that leads to the project's code in the user's folder, and where it leads."""
    holders = {str(place) for path in code for place in (PurePosixPath(path), *PurePosixPath(path).parents)}
    for link in _links(tree):
        target = Path(os.path.realpath(link))
        if target.is_relative_to(root) and str(target.relative_to(root)) in holders:
            return link.relative_to(tree), target
    return None


def shared_install(tree: Path, sites: Iterable[Path]) -> Path | None:
    """A Python environment outside the checkout, into which the checkout's project has been installed."""
    for site in sites:
        if site.is_relative_to(tree):
            continue
        origins = (file.read_text(errors="replace") for file in site.glob("*.dist-info/direct_url.json"))
        is_linked = any(place.is_relative_to(tree) for place in places_named_in(site))
        if is_linked or any(tree.as_uri() in origin for origin in origins):
            return site
    return None


def _links(tree: Path) -> Iterator[Path]:
    """The checkout's links, and those of the packages in a folder that it links to, such as the user's node_modules."""
    for folder, folders, files in os.walk(tree):
        for path in (Path(folder, name) for name in (*folders, *files)):
            if path.is_symlink():
                yield path
                if path.name == "node_modules":
                    yield from (each for each in (*path.glob("*"), *path.glob("@*/*")) if each.is_symlink())
