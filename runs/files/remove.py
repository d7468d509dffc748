"""Deleting what an agent may have made hard to delete."""

import os
import shutil
from pathlib import Path


def remove(path: Path) -> None:
    """A file, a link (never what it points to) or a folder, read-only ones too. A missing path is fine."""
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for parent, folders, _ in os.walk(path):
            for folder in (Path(parent, name) for name in folders):
                if not folder.is_symlink():
                    folder.chmod(0o700)
        shutil.rmtree(path)
