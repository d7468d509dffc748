"""What the programs on a PATH need from the folders that a sandbox empties."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

_BESIDE_BIN = ("lib", "lib64", "libexec", "share", "pyvenv.cfg")
_MOST_LINKS = 40  # as in the kernel, which ends a loop there


@dataclass
class ProgramPlaces:
    """The links that lead to programs, with their targets, and the files and folders at which they end."""

    links: dict[Path, str] = field(default_factory=dict)
    ends: set[Path] = field(default_factory=set)

    def follow(self, path: Path) -> Path:
        """Resolve the path, and note each link on the way."""
        place = Path("/")
        parts = list(path.parts)
        links_left = _MOST_LINKS
        while parts:
            place = Path(os.path.normpath(place / parts.pop(0)))
            if links_left and os.path.islink(place):  # noqa: PTH114 - Path.is_symlink raises where it may not look
                links_left -= 1
                target = place.readlink()
                self.links[place] = str(target)
                parts[:0] = target.parts
                place = place.parent
        return place


@cache
def program_places(path_variable: str) -> ProgramPlaces:
    """Version managers reach their programs through links: fnm's PATH is a link in /run to a folder in HOME."""
    places = ProgramPlaces()
    for entry in filter(os.path.isabs, dict.fromkeys(path_variable.split(":"))):
        folder = places.follow(Path(entry))
        if folder in places.ends or not os.access(folder, os.R_OK | os.X_OK) or not folder.is_dir():
            continue
        places.ends.update(_installation(folder))
        if folder.is_relative_to("/usr"):  # the system's own thousand programs lead nowhere else
            continue
        for link in filter(Path.is_symlink, folder.iterdir()):
            places.ends.update(_installation(places.follow(link)))
    return places


def _installation(path: Path) -> Iterator[Path]:
    """A program or a folder of them, and the libraries that go with it."""
    yield path
    for folder in (path, *path.parents):
        if folder.name == "node_modules":
            yield folder
    for folder in (path, path.parent):
        if folder.name == "bin":
            yield from (folder.with_name(name) for name in _BESIDE_BIN)
