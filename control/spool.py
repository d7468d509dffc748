"""Audit entries from the commands that run without Django. Each is a file, until a server takes it in."""

import getpass
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

from runs.experiment.records.folder import Folder
from runs.files import documents
from runs.files.text import printable
from runs.home import pawl_home


class SpoolEntry(documents.Document):
    at: documents.Moment
    action: str
    target: str
    detail: str


def note(folder: Folder, action: str, detail: str = "") -> None:
    """Write an entry, if that is possible: a full disk must not keep anyone from stopping a run."""
    with suppress(OSError, KeyError):  # the latter for a user id that has no name
        detail = printable(f"as {getpass.getuser()}" + (f": {detail}" if detail else ""))
        target = printable(f"{folder.root.name}/{folder.name}")
        pawl_home().mkdir(mode=0o700, parents=True, exist_ok=True)
        _folder().mkdir(exist_ok=True)
        entry = SpoolEntry(at=documents.now(), action=f"experiment.{action}", target=target, detail=detail)
        documents.save(_folder() / f"{entry.at:%Y%m%dT%H%M%S%f}-{uuid4().hex[:8]}.json", entry)


def waiting() -> list[Path]:
    """The entries that no server has taken in yet, oldest first."""
    return sorted(_folder().glob("*.json"))


def _folder() -> Path:
    return pawl_home() / "audit"
