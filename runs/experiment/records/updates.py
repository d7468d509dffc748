"""Updates: commits that people have asked a run to merge into its branch, and how each went.

One that waits is a file among the errands. Its end is a line of updates.jsonl, which only the runner writes.
"""

from contextlib import suppress
from typing import Literal

from runs.errors import PawlError
from runs.experiment.records.folder import Folder
from runs.files import documents, journal
from runs.files.documents import Document, Moment
from runs.outages import waits_for_room


class BranchUpdate(Document):
    commit: str
    name: str  # what people call it, such as `main`
    at: Moment  # when it was asked for, or ended
    outcome: Literal["asked", "merged", "refused"] = "asked"
    tip: str = ""  # of the branch, as it ended
    message: str = ""
    since: str = ""  # if set, nothing is merged: the branch's work after this commit is replayed on top of `commit`


def ask(folder: Folder, commit: str, name: str, since: str = "") -> None:
    """Leave the update for the runner. Asking twice is the same as asking once."""
    folder.hide_from_git()
    folder.errands.mkdir(exist_ok=True)
    if not is_asked(folder, commit):
        update = BranchUpdate(commit=commit, name=name, at=documents.now(), since=since)
        documents.save(folder.asked_update(commit), update)


def is_asked(folder: Folder, commit: str) -> bool:
    return folder.asked_update(commit).exists()


def asked(folder: Folder) -> list[BranchUpdate]:
    """The updates that wait, in the order in which people asked."""
    found = []
    for path in folder.errands.glob(folder.asked_update("*").name):
        with suppress(PawlError):  # torn by a power cut
            found.append(documents.load(path, BranchUpdate))
    return sorted(filter(None, found), key=lambda update: update.at)


def withdraw(folder: Folder, commit: str) -> None:
    folder.asked_update(commit).unlink(missing_ok=True)


def end(folder: Folder, update: BranchUpdate) -> None:
    """Write down how an update went. The caller holds the run's lock."""
    waits_for_room(journal.append)(folder.updates, update)
    withdraw(folder, update.commit)


def ended(folder: Folder) -> list[BranchUpdate]:
    """Oldest first."""
    return [update for update, _ in journal.read(folder.updates, BranchUpdate, skip_corrupt=True)]


def latest(folder: Folder) -> BranchUpdate | None:
    """The last that waits, or else the last that has ended."""
    return next(reversed(asked(folder) or ended(folder)), None)
