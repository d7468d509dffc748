"""The pool of reusable checkouts under PAWL_HOME, shared by every Pawl process on the machine."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import chain, count
from pathlib import Path
from typing import Literal

import psutil

from runs.errors import PawlError
from runs.files import documents, lock
from runs.files.atomic import make_folder
from runs.files.remove import remove, restore_rights
from runs.files.store import FolderStore
from runs.home import pawl_home, short_name
from runs.process import descendants

# A judge's slot is never an agent's, so what `keep_paths` spares can't pass from one to the other.
Role = Literal["agent", "judge", "inquiry"]
SETUP_CACHE = "setup_cache"  # the folder beside the slots


class Claim(documents.Document):
    """Stands in a slot while it is in use. One found in an unlocked slot marks work that a crash cut short."""

    tag: str  # the variable in the environment of all that the user of the slot started
    logs: Path  # the attempt's folder
    tip: str
    before: str | None = None  # the tree that an agent was given
    pid: int | None = None  # of the process that runs its commands
    port: int | None = None  # its $PAWL_PORT


@dataclass(frozen=True)
class Slot:
    path: Path

    @property
    def is_judges(self) -> bool:
        return self.path.name.startswith("judge")

    @property
    def claim(self) -> Claim | None:
        restore_rights(self.path)
        restore_rights(self.path / "claim.json")
        with suppress(PawlError, PermissionError):  # torn by a power cut, which also ended whatever it stood for
            return documents.load(self.path / "claim.json", Claim)
        return None

    def mend(self) -> None:
        """Give back the rights that a command took from the slot's own folders. A reset sees to the checkout's."""
        for path in (self.path.parent, self.path, self.path / "tmp"):
            restore_rights(path)
        if not _is_open(self.path / "tree"):
            restore_rights(self.path / "tree", below=True, writable=True)
        restore_rights(self.path / "exchange", below=True)
        restore_rights(self.path / "git", below=True, writable=True)

    def stake(self, claim: Claim) -> None:
        documents.save(self.path / "claim.json", claim, durable=False)

    def release(self) -> None:
        (self.path / "claim.json").unlink(missing_ok=True)

    def is_usable(self) -> bool:
        """False if another user, such as a container's root, has taken one of its own folders."""
        return all(map(_is_open, (self.path, self.path / "git", self.path / "exchange")))

    def is_spoken_for(self) -> bool:
        """Whether it holds the unsaved work of an attempt that can still be recovered."""
        claim = self.claim
        return claim is not None and claim.before is not None and claim.logs.exists()

    def vacate(self) -> None:
        if claim := self.claim:
            descendants.end(lambda: _left_behind(claim))
        self.release()


def _is_open(folder: Path) -> bool:
    """Whether it can be read and written, if it is there at all."""
    return os.access(folder, os.R_OK | os.W_OK | os.X_OK) or not os.access(folder, os.F_OK)


def _left_behind(claim: Claim) -> list[psutil.Process]:
    """What the claim's runner started, unless it lives still, as it may when PAWL_HOME is a copy."""
    found = []
    for process in descendants.tagged(claim.tag):
        with suppress(psutil.Error):
            if claim.pid not in [parent.pid for parent in process.parents()]:
                found.append(process)
    return found


class Pool:
    def __init__(self, repository_root: Path) -> None:
        self.path = pawl_home() / "checkouts" / short_name(repository_root)

    @contextmanager
    def take(self, role: Role, preferring: str = "") -> Iterator[Slot]:
        """The first free slot, beginning with the one that holds the folder `preferring`."""
        pawl_home().mkdir(mode=0o700, parents=True, exist_ok=True)
        make_folder(self.path)
        restore_rights(self.path)
        numbered = (Slot(self.path / f"{role}-{number}") for number in count())
        for slot in chain(self._holding(preferring, role), numbered):
            if held := lock.acquire(slot.path.with_suffix(".lock")):
                with held:
                    slot.mend()
                    if slot.is_usable() and not slot.is_spoken_for():
                        slot.vacate()
                        make_folder(slot.path)
                        yield slot
                        return

    def claimed_by(self, tag: str) -> Iterator[tuple[Slot, Claim]]:
        """The slots that a dead runner was using, each locked while the caller has it."""
        for slot in self._slots():
            if (claim := slot.claim) and claim.tag == tag:
                for _ in self._locked(slot, patience=4 * descendants.GRACE):
                    if slot.claim == claim:
                        slot.mend()
                        yield slot, claim

    def free(self) -> int:
        """Delete the idle slots and what setup has cached, and say how many slots.

        Lock files stay: unlinking one would let two processes hold it.
        """
        FolderStore(self.path / SETUP_CACHE).free()
        freed = 0
        for slot in self._slots():
            for _ in self._locked(slot):
                if not slot.is_spoken_for():
                    with suppress(PermissionError):  # it holds another user's files
                        slot.vacate()
                        remove(slot.path)
                        freed += 1
        return freed

    def _holding(self, folder: str, role: Role) -> list[Slot]:
        slots = [slot for slot in self._slots() if slot.path.name.startswith(role)] if folder else []
        return [slot for slot in slots if Path(folder).is_relative_to(slot.path.resolve())]

    def _slots(self) -> list[Slot]:
        return [Slot(path) for path in sorted(self.path.glob("*-*")) if path.is_dir()]

    def _locked(self, slot: Slot, patience: float = 0) -> Iterator[None]:
        if held := lock.acquire(slot.path.with_suffix(".lock"), patience=patience):
            with held:
                yield


def claims_left_by_a_move(folder: str) -> Iterator[tuple[Slot, Claim]]:
    """The claims of a run whose repository has since been moved. `folder` is the run's, from the repository's root."""
    for path in pawl_home().glob("checkouts/*/*/claim.json"):
        claim = Slot(path.parent).claim
        former = str(claim.logs.parent) if claim else ""
        if claim and former.endswith(f"/{folder}") and not claim.logs.parent.exists():
            yield from Pool(Path(former.removesuffix(f"/{folder}"))).claimed_by(claim.tag)


def busy_slots(*, apart_from: str) -> Iterator[tuple[Slot, Claim]]:
    """The slots of any repository that a living runner is using, but for the runner with this tag."""
    for path in pawl_home().glob("checkouts/*/*/claim.json"):
        slot = Slot(path.parent)
        if (claim := slot.claim) and claim.tag != apart_from and lock.is_held(slot.path.with_suffix(".lock")):
            yield slot, claim
