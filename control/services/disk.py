"""What Pawl takes up on this machine."""

import os
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from control import database
from control.fleet import inventory
from control.models import Project
from runs.files.text import printable
from runs.git.slots import Pool
from runs.home import pawl_home


@dataclass(frozen=True)
class Place:
    name: str
    path: str
    size: int


@dataclass(frozen=True)
class DiskUsage:
    free: int
    total: int
    places: list[Place]

    @property
    def size(self) -> int:
        return sum(place.size for place in self.places)


def usage() -> DiskUsage:
    home = pawl_home()
    groups: list[tuple[str, Path, list[Path]]] = []
    for project in Project.objects.all():
        root = Path(project.path)
        groups.append((f"Runs of {project}", root, [run.folder for run in inventory.of(project)]))
        groups.append((f"Checkouts of {project}", Pool(root).path, [Pool(root).path]))
    groups.append(("Database", database.sqlite_path(), list(home.glob(f"{database.SQLITE_FILE}*"))))
    groups.append(("The rest of PAWL_HOME", home, [home]))
    sizes = _sizes([path for _, _, paths in groups for path in paths])
    places = [Place(name, printable(str(at)), sum(sizes.get(p, 0) for p in paths)) for name, at, paths in groups]
    disk = shutil.disk_usage(home)
    return DiskUsage(disk.free, disk.total, [place for place in places if place.size])


def _sizes(paths: list[Path]) -> dict[Path, int]:
    """The bytes under each path that exists. A file counts once, under the first path that holds it."""
    command = ["du", "--summarize", "--block-size=1", "--null", "--files0-from=-"]
    output = subprocess.run(command, input=b"\0".join(map(os.fsencode, paths)), capture_output=True).stdout
    rows = (os.fsdecode(row).partition("\t") for row in output.split(b"\0")[:-1])
    return {Path(path): int(size) for size, _, path in rows}
