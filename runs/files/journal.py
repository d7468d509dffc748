"""Append-only files of one JSON object a line."""

import json
import mmap
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

from runs.errors import PawlError
from runs.files.atomic import naming
from runs.files.documents import D, Document, first_problem


def read(
    path: Path, kind: type[D], offset: int = 0, *, skip_corrupt: bool = False, containing: bytes = b""
) -> Iterator[tuple[D, int]]:
    """Each entry from `offset` on, with the offset after it. A torn last line is left for a later read.

    Lines that lack `containing` are passed over, which is far quicker than parsing them.
    """
    if not path.exists():
        return
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size  # what a writer adds meanwhile must not make a torn line look corrupt
        file.seek(offset)
        while offset < size and (line := file.readline(size - offset)):
            start, offset = offset, offset + len(line)
            if containing not in line or not line.strip():
                continue
            try:
                yield kind.model_validate(json.loads(line)), offset
            except ValueError as error:
                if _is_torn(line) and not os.pread(file.fileno(), size - offset, offset).strip():
                    return
                if not skip_corrupt:
                    number = os.pread(file.fileno(), start, 0).count(b"\n") + 1
                    cause = error.msg if isinstance(error, json.JSONDecodeError) else first_problem(error)
                    cause = "its lines end in CR alone, and must end in LF" if b"}\r{" in line else cause
                    raise PawlError(f"{path}: line {number} is corrupt ({cause}). Repair or delete it.") from None


def append(path: Path, entry: Document, *, durable: bool = True, cut_torn: bool = True) -> None:
    """Turn `cut_torn` off for a file that people edit: there a bad last line is somebody's words."""
    with naming(path), path.open("a+b", buffering=0) as file:
        if cut_torn:
            _cut_torn_line(file)
        size = os.fstat(file.fileno()).st_size
        unended = size > 0 and os.pread(file.fileno(), 1, size - 1) != b"\n"
        line = b"\n" * unended + entry.model_dump_json().encode() + b"\n"
        try:
            while line:
                line = line[file.write(line) :]
            if durable:
                os.fsync(file.fileno())
        except OSError:
            file.truncate(size)  # so that it is safe to try again
            raise


def last(path: Path) -> dict[str, Any]:
    """The last whole entry, without reading those before it. Empty if there is none."""
    if not path.exists():
        return {}
    with path.open("rb") as file:
        entries = (_parse(line) for _, line in _backwards(file))
        return next((entry for entry in entries if isinstance(entry, dict)), {})


def _cut_torn_line(file: BinaryIO) -> None:
    start, line = next(_backwards(file), (0, b"{}"))
    if _is_torn(line):
        file.truncate(start)


def _is_torn(line: bytes) -> bool:
    """A write cut short lacks its end, or after a power cut has zeros. Any other bad line is someone's edit."""
    return _parse(line) is None and (b"\0" in line or not re.search(rb"\}\s*,?\s*[\r\n]", line))


def _backwards(file: BinaryIO) -> Iterator[tuple[int, bytes]]:
    end = os.fstat(file.fileno()).st_size
    if not end:
        return
    with mmap.mmap(file.fileno(), end, access=mmap.ACCESS_READ) as view:
        while end > 0:
            start = view.rfind(b"\n", 0, end - 1) + 1
            if view[start:end].strip():
                yield start, view[start:end]
            end = start


def _parse(line: bytes) -> object:
    try:
        return json.loads(line)
    except ValueError:
        return None
