"""Receipts are kept until what they rest on changes, since making one reads the whole journal."""

from functools import lru_cache
from pathlib import Path

from runs.experiment.records.folder import Folder
from runs.experiment.results.receipt import Receipt, make_receipt
from runs.git.repository import Repository


def of(folder: Folder, root: Path | None = None) -> Receipt:
    """`root` is that of the repository with the branch, if the folder's own is a worker's clone."""
    root = root or folder.root
    paths = (folder.config, folder.state, folder.journal, folder.measurement, folder.baseline_file, folder.canary)
    stats = [path.stat() for path in paths if path.exists()]
    stamp = tuple((stat.st_ino, stat.st_mtime_ns, stat.st_size) for stat in stats)
    return _made(folder, root, stamp, folder.state.exists() and Repository(root).tip(folder.branch))


@lru_cache(maxsize=16)
def _made(folder: Folder, root: Path, *stamps: object) -> Receipt:
    return make_receipt(folder, Repository(root))
