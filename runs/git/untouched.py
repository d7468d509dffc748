"""Telling an agent's edit from git's own rewriting of a file: line endings, `ident` and clean filters."""

import hashlib
import os
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from runs.git.changes import PathChange
from runs.git.checkout import Checkout


def without_conversions(checkout: Checkout, changes: list[PathChange]) -> list[PathChange]:
    """The changes, apart from the contents of files that are still, byte for byte, as they were checked out."""
    real = []
    for change in changes:
        if not (change.is_edit and change.old != change.new and _is_as_checked_out(checkout, change)):
            real.append(change)
        elif change.mode != change.old_mode:
            real.append(replace(change, new=change.old))
    return real


def _is_as_checked_out(checkout: Checkout, change: PathChange) -> bool:
    algorithm = "sha1" if len(change.old) == 40 else "sha256"
    with Path(checkout.path, change.path).open("rb") as file:
        on_disk = _object_name(file, algorithm)
    if on_disk == change.old:
        return True
    if on_disk == change.new and not _has_own_filters(checkout):  # git took the file as it is
        return False
    with TemporaryFile(dir=checkout.git_dir) as original:
        checkout.git("cat-file", "--filters", f"--path={change.path}", change.old, into=original)
        original.seek(0)
        return on_disk == _object_name(original, algorithm)


def _has_own_filters(checkout: Checkout) -> bool:
    """One of those may change a file as it is checked out, and not change it back."""
    return any(option.startswith("filter.") and not option.startswith("filter.lfs.") for option in checkout.git.options)


def _object_name(file: BinaryIO, algorithm: str) -> str:
    digest = hashlib.new(algorithm, b"blob %d\0" % os.fstat(file.fileno()).st_size, usedforsecurity=False)
    while chunk := file.read(1 << 20):
        digest.update(chunk)
    return digest.hexdigest()
