"""The sandbox's recipe: what an attempt's commands can't see, and what they may write."""

from collections.abc import Sequence
from pathlib import Path

from runs.home import FLAVORS, pawl_home
from runs.process import environment
from runs.process.sandbox import Sandbox


def sandbox_for(root: Path, writable_paths: Sequence[str]) -> Sandbox:
    """The sandbox for work on the repository at `root`. Its checkout is writable besides these paths."""
    return Sandbox(hidden=own_places(root), writable=environment.places(root, writable_paths))


def own_places(root: Path) -> list[Path]:
    """Where Pawl keeps what it knows of a repository."""
    return [pawl_home(), *(root / f".{flavor}" for flavor in FLAVORS)]
