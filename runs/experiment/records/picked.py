"""picked.json, which marks an experiment that `pawl pick` made of another one's changes."""

import re
from contextlib import suppress
from pathlib import Path

from runs.errors import ConfigError
from runs.experiment.records.folder import Folder
from runs.files import documents

_SUFFIX = "-picked"


class PickedFile(documents.Document):
    source: str  # the experiment that they were picked from
    numbers: list[int]  # of its attempts
    measured_in: int  # the record that has their measurement, which is the last
    own_tip: str = ""  # the branch as the pick left it, unless that built on an earlier branch

    def is_all_of(self, folder: Folder) -> bool:
        """False once the experiment has been run, and has attempts of its own."""
        return folder.highest_iteration() <= self.measured_in


def picked_file(folder: Folder) -> Path:
    return folder.path / "picked.json"


def read_picked(folder: Folder) -> PickedFile | None:
    return documents.load(picked_file(folder), PickedFile)


def picked_folder(source: Folder) -> Folder:
    """Where the changes that are picked from an experiment go."""
    return Folder(source.root, source.name + _SUFFIX)


def is_same_or_picked(name: str, source: str) -> bool:
    """Whether commits that name the experiment `source` may be this one's. A pick keeps their messages."""
    return re.fullmatch(f"{re.escape(source)}({_SUFFIX})*", name) is not None


def read_pick_from(source: Folder) -> PickedFile | None:
    """The last pick of this experiment's changes."""
    with suppress(ConfigError):  # its name leaves no room for another
        found = read_picked(picked_folder(source))
        return found if found and found.source == source.name else None
    return None
