"""Replacing a file so that a reader, or a crash, sees the old content or the new."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from runs.outages import waits_for_room


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """A failed write doesn't say which file it was to; this does."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or str(path)
        raise


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[BinaryIO]:
    """Without `durable`, the new content survives kill -9 but perhaps not a power cut."""
    temporary = path.with_name(f"{path.name}.tmp")
    try:
        with naming(path), temporary.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        temporary.replace(path)
    except BaseException:
        temporary.unlink(missing_ok=True)
        raise
    if durable:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@waits_for_room
def write_atomic(path: Path, text: str | bytes, *, durable: bool = True) -> None:
    with replacing(path, durable=durable) as file:
        file.write(text.encode() if isinstance(text, str) else text)


def overwrite(path: Path, text: str, *, at_least: int = 0) -> None:
    """Write over a small file's own block, which a full disk allows. Not atomic. The rest is filled with spaces."""
    with naming(path), os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT, 0o666), "wb") as file:
        file.write(text.encode().ljust(max(at_least, os.fstat(file.fileno()).st_size)))


@waits_for_room
def make_folder(path: Path) -> None:
    path.mkdir(parents=True, exist_ok=True)
