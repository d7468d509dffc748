"""What people ask a run to do with an earlier attempt. Each errand is an empty file, which goes once it is done."""

import re
from contextlib import suppress
from enum import StrEnum

from runs.errors import ConflictError
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import Outcome, Record
from runs.files import journal


class ErrandKind(StrEnum):
    RETEST = "retest"
    BUILD_ON = "build-on"


def ask(folder: Folder, kind: ErrandKind, number: int) -> None:
    """Leave an errand for the runner. Raises ConflictError if the attempt doesn't lend itself to one."""
    require_possible(folder, kind, number)
    folder.hide_from_git()
    folder.errands.mkdir(exist_ok=True)
    (folder.errands / f"{kind}-{number:04}.asked").touch()


def asked(folder: Folder, kind: ErrandKind) -> list[int]:
    """The attempts that wait for this, in the order in which people asked."""
    found = []
    for path in folder.errands.glob(f"{kind}-*.asked"):
        if named := re.fullmatch(rf"{kind}-([0-9]{{4,}})", path.stem):
            with suppress(FileNotFoundError):  # it has just been done
                found.append((path.stat().st_mtime_ns, int(named[1])))
    return [number for _, number in sorted(found)]


def done(folder: Folder, kind: ErrandKind, number: int) -> None:
    (folder.errands / f"{kind}-{number:04}.asked").unlink(missing_ok=True)


def require_possible(folder: Folder, kind: ErrandKind, number: int) -> Record:
    """The record of the attempt that an errand is about. Raises ConflictError, with the cause, if it can't be done."""
    about = [each for each, _ in journal.read(folder.journal, Record) if number in (each.iter, *each.includes)]
    record = next((each for each in about if each.iter == number), None)
    if record is None:
        raise ConflictError(f"{folder.name} has no finished attempt {number}. `pawl list {folder.name}` shows them.")
    if record.why_unusable:
        raise ConflictError(f"Attempt {number} of {folder.name} {record.why_unusable}. Choose another.")
    if kind is ErrandKind.RETEST and any(each.outcome is Outcome.MERGED for each in about):
        raise ConflictError(
            f"Attempt {number} of {folder.name} was kept. `pawl verify {folder.name}` measures the branch again."
        )
    return record
