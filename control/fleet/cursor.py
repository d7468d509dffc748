"""Reading a journal from where the last read ended."""

import hashlib
import os
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, Generic

from runs.errors import PawlError
from runs.files import journal
from runs.files.documents import D

BATCH = 5000


@dataclass
class Batch(Generic[D]):
    cursor: dict[str, Any]
    entries: list[D] = field(default_factory=list)
    problem: str | None = None

    @property
    def is_full(self) -> bool:
        return len(self.entries) == BATCH


def read_on(path: Path, kind: type[D], cursor: dict[str, Any], *, skip_corrupt: bool = False) -> Batch[D]:
    """The next entries. A file that was replaced, shortened or rewritten is read from its start."""
    batch: Batch[D] = Batch(cursor)
    try:
        offset = cursor.get("offset", 0)
        if cursor != _cursor(path, offset):
            offset = 0
        try:
            for entry, end in islice(journal.read(path, kind, offset, skip_corrupt=skip_corrupt), BATCH):
                batch.entries.append(entry)
                offset = end
        except PawlError as error:
            batch.problem = str(error)
        batch.cursor = _cursor(path, offset)
    except FileNotFoundError:
        pass
    return batch


def _cursor(path: Path, offset: int) -> dict[str, Any]:
    with path.open("rb") as file:
        size = min(offset, 4096)
        behind = hashlib.sha256(os.pread(file.fileno(), size, offset - size)).hexdigest()
        return {"offset": offset, "inode": os.fstat(file.fileno()).st_ino, "behind": behind}
