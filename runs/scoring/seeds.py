"""$PAWL_SEED: the same for the two runs of a pair, and new for each pair."""

import random
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from runs.errors import PawlError
from runs.files import documents, lock

_SEEDS = 2**31  # any library takes these
_BLOCK = 4096


class SeedFile(documents.Document):
    """How far the seeds are used up."""

    next: int


class PairedSeeds:
    """Hands out seeds. Those who name the same `file` never get the same one, in whichever process and year."""

    def __init__(self, file: Path | None = None) -> None:
        self._unused = _unused_seeds(file)
        self._seed = 0
        self._used_on: list[str] = []

    def for_run_on(self, commit: str) -> int:
        """The seed that waits for a second commit, if this is one; else a new seed."""
        if len(self._used_on) != 1 or commit in self._used_on:
            self._seed = next(self._unused)
            self._used_on = []
        return self._seed

    def ran_on(self, commit: str) -> None:
        """Note that the run gave a score."""
        self._used_on.append(commit)

    def end_pair(self) -> None:
        self._used_on = []


def any_seed() -> int:
    return random.randrange(_SEEDS)


def _unused_seeds(file: Path | None) -> Iterator[int]:
    while True:
        first = _reserve(file) if file else any_seed()
        yield from map(_scramble, range(first, first + _BLOCK))


def _reserve(file: Path) -> int:
    """The first of a block of numbers that nobody else gets."""
    with lock.on_folder(file.parent):
        known = None
        with suppress(PawlError):  # a random start is all but as good
            known = documents.load(file, SeedFile)
        first = known.next if known else any_seed()
        documents.save(file, SeedFile(next=first + _BLOCK))
    return first


def _scramble(number: int) -> int:
    """One to one. Simple generators, such as the shell's, give like numbers for seeds that follow each other."""
    for odd in (0x2C1B3C6D, 0x297A2D39):
        number = number * odd % _SEEDS
        number ^= number >> 15
    return number
