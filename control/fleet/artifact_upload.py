"""Sending a bounded copy of a folder to the database, for dashboards on other machines."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from control.models import Artifact

_WHILE_RUNNING = 256 << 10
_AT_THE_END = 2 << 20
_WHOLE = 200 << 20
_LEFT_BEHIND = (".lock", ".tmp")


class FolderUploader:
    def __init__(self, path: Path, name: str) -> None:
        self.path = path
        self._name = name
        self._sent: dict[str, object] = {}

    def send(self, *, is_last: bool = False, only: Sequence[str] = ()) -> bool:
        """Upload the files that have changed, and say whether any had.

        Files that are named in `only` are of no use cut short, and get far more room.
        """
        if only:
            limit = _WHOLE
        elif is_last:
            limit = _AT_THE_END
        else:
            limit = _WHILE_RUNNING
        rows = []
        seen = {}
        for path in [self.path / name for name in only] or sorted(self.path.glob("*")):
            with suppress(FileNotFoundError):
                about = path.stat()
                seen[path.name] = (about.st_mtime_ns, about.st_size, min(about.st_size, limit))
                if path.is_file() and path.suffix not in _LEFT_BEHIND and self._sent.get(path.name) != seen[path.name]:
                    stamp = about.st_mtime_ns + is_last
                    rows.append(Artifact(folder=self._name, name=path.name, stamp=stamp, content=_bounded(path, limit)))
        Artifact.objects.bulk_create(
            rows, update_conflicts=True, unique_fields=["folder", "name"], update_fields=["stamp", "content"]
        )
        self._sent = dict(seen)
        return bool(rows)


def _bounded(path: Path, limit: int) -> bytes:
    size = path.stat().st_size
    with path.open("rb") as file:
        if size <= limit:
            return file.read(limit)
        head = file.read(limit // 2)
        file.seek(size - limit // 2)
        return head + f"\n[pawl: {size - limit:,} bytes stay on the worker]\n".encode() + file.read(limit // 2)
