"""Clearing away result files that an earlier attempt left."""

from collections.abc import Callable
from pathlib import Path


def sweep(folder: Path, note: Callable[[str], None], warn: Callable[[str], None]) -> None:
    """Best effort. The caller holds the lock of the slot that `folder` is in."""
    swept = 0
    for path in () if folder.is_symlink() else sorted(folder.glob("phase_result_*.json")):
        try:
            path.unlink()
            swept += 1
        except OSError as error:
            warn(f"{path}: this stale result file won't go ({error.strerror}). It is ignored; delete it by hand.")
    if swept:
        note(f"Swept {swept} stale result file{'s' * (swept > 1)}.")
