"""Copied into a checkout as `sitecustomize`, for the project's own Python to run. Pawl never imports it.

PYTHONPATH alone lets an installed copy of the project stand in for a module that a change has deleted. The project's
Python may be older than Pawl's, so the annotations here are never evaluated.
"""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path


class CheckoutFinder:
    """Ends the search for a module of the project's that the checkout lacks."""

    def __init__(self, here: Path) -> None:
        self._names = (here / "names").read_text(encoding="utf-8").split()
        self._folders = os.fsdecode((here / "folders").read_bytes()).split("\0")

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: object = None) -> ModuleSpec | None:
        # A package with an empty path makes its modules up, as six does.
        is_ours = name.partition(".")[0] in self._names and path != []
        if is_ours and not PathFinder.find_spec(name, self._folders if path is None else path):
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
        return None  # the usual finder comes next, with the checkout first on its path


def _install() -> None:
    here = Path(__file__).parent
    sys.meta_path.insert(sys.meta_path.index(PathFinder), CheckoutFinder(here))
    sys.path[:] = [entry for entry in sys.path if Path(entry) != here]
    this = sys.modules.pop(__name__)
    with contextlib.suppress(ImportError):
        import sitecustomize  # type: ignore[import-not-found]  # noqa: F401  # the one that this file has hidden
    sys.modules.setdefault(__name__, this)


if __name__ == "sitecustomize":
    _install()
