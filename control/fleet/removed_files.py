"""Deleting the files of a removed run. Never a commit, a ref, or a file that git tracks."""

from pathlib import Path

from control.models import Removal
from runs.card.records.folder import mission_folder
from runs.experiment.records.folder import Folder
from runs.files.remove import remove
from runs.git import remote
from runs.git.repository import Repository


def tracked_in(folder: Folder) -> list[str]:
    """The files of the experiment's folder that git tracks, by their paths within it."""
    if not (folder.root / ".git").exists():
        return []
    paths = Repository(folder.root).git.entries("ls-files", "-z", "--", f":(literal){folder.relative}")
    return [str(Path(path).relative_to(folder.relative)) for path in paths]


def delete_folder(folder: Folder, tracked: list[str]) -> None:
    """Delete an experiment's folder, but for the entries that hold a tracked file."""
    remove(folder.held_out_logs)
    if not tracked:
        remove(folder.path)
    elif folder.path.is_dir() and "." not in tracked:  # which is a link or a submodule, and the user's as a whole
        spared = {Path(path).parts[0] for path in tracked}
        for path in list(folder.path.iterdir()):
            if path.name not in spared:
                remove(path)


def delete_from_home(removal: Removal) -> None:
    """Delete what this machine's PAWL_HOME has of the run. A worker's clone stays, since it may hold commits."""
    if removal.mission_number:
        remove(mission_folder(removal.mission_number))
    for clone in remote.clones() if removal.clone else []:
        if clone.name == removal.clone:
            remove(Folder(clone, removal.name, removal.flavor).path)
