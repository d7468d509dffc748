"""Recording a checkout's files as a tree."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from runs.files.atomic import naming, write_atomic
from runs.files.remove import remove
from runs.git.checkout import Checkout
from runs.git.survey import NOT_A_FILE, Survey, survey


@dataclass(frozen=True)
class StartMark:
    """From when a checkout's new files are the agent's. It is a file, so it has their clock and outlives a crash."""

    time: int = 0
    folders: frozenset[str] = frozenset()  # as setup left them. Empty where there was no setup

    @property
    def follows_setup(self) -> bool:
        return bool(self.folders)

    @classmethod
    def of(cls, checkout: Checkout) -> "StartMark":
        path = checkout.git_dir / "started"
        if not path.exists():
            return cls()
        return cls(path.stat().st_mtime_ns, frozenset(os.fsdecode(path.read_bytes()).split("\0")[:-1]))

    @staticmethod
    def set(checkout: Checkout, folders: Iterable[str] = ()) -> None:
        remove(checkout.git_dir / "started")
        names = os.fsencode("".join(f"{folder}\0" for folder in folders))
        write_atomic(checkout.git_dir / "started", names, durable=False)


def snapshot(checkout: Checkout) -> str:
    """The tree of the files as setup has left them. Whatever changes from now on is the agent's doing."""
    checkout.be_a_folder()
    found = survey(checkout, StartMark.of(checkout).time)
    tree = record(checkout, found)
    StartMark.set(checkout, found.folders)
    return tree


def record(checkout: Checkout, found: Survey) -> str:
    """The tree of the files as they are now, whatever was done to the throw-away `.git`."""
    with as_git_should_see_it(checkout, found):
        checkout.git("add", "--all")
    return checkout.git("write-tree")


@contextmanager
def as_git_should_see_it(checkout: Checkout, found: Survey) -> Iterator[None]:
    """Git would record a nested repository as a bare pointer, fail on a fifo, and store all of a virtualenv."""
    special = [path for path, why in found.unrecordable.items() if why == NOT_A_FILE]
    with _moved_aside(checkout, [*found.repositories, *special]), _ignored(checkout, found.bulky):
        yield


@contextmanager
def _moved_aside(checkout: Checkout, paths: list[str]) -> Iterator[None]:
    aside = checkout.git_dir / "aside"
    if paths:
        remove(aside)
        aside.mkdir()
    hidden = {}
    try:
        for number, path in enumerate(paths):
            hidden[path] = (checkout.path / path).rename(aside / str(number))
        yield
    finally:
        for path, away in hidden.items():
            away.rename(checkout.path / path)


@contextmanager
def _ignored(checkout: Checkout, paths: Iterable[str]) -> Iterator[None]:
    literal = [re.sub(r"([\\*?\[ ])", r"\\\1", path).replace("\n", "?") for path in paths]
    if not literal:
        yield
        return
    exclude = checkout.git_dir / "info/exclude"
    size = exclude.stat().st_size
    try:
        with naming(exclude), exclude.open("ab") as file:
            file.write(os.fsencode("".join(f"\n/{pattern}" for pattern in literal)))
        yield
    finally:
        os.truncate(exclude, size)
