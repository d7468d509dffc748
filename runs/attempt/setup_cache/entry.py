"""One stored result of setup: saving it from a slot, and making another slot's files the same as it."""

import hashlib
import mmap
import os
import secrets
import shutil
import stat
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from runs.attempt.setup_cache.installed import Fingerprints, fingerprints, is_reached_directly
from runs.errors import PawlError
from runs.files import documents
from runs.files.remove import remove

_NOTE = "entry.json"
_LISTING = "listing.json"
_INSTALLED = "installed.json"


class EntryNote(documents.Document):
    """What an entry was made from."""

    name: str  # new each time that one is saved
    origin: str  # the slot
    tree: str
    roots: list[str]
    sources: dict[str, str] = {}  # the tracked files that setup copied into it, with their blobs
    names_origin_in_binary: bool = False
    why_setup_runs: str = ""  # empty if the entry is all that setup does


class FileListing(documents.Document):
    """The files of an entry, or of a slot's copy of it, as Pawl left them."""

    entry: str
    files: Fingerprints
    relocated: set[str] = set()  # those that hold the path of the slot


@dataclass(frozen=True)
class CacheEntry:
    """The caller holds the lock of its key."""

    folder: Path
    note: EntryNote

    @classmethod
    def at(cls, folder: Path) -> "CacheEntry | None":
        with suppress(PawlError):  # torn by a power cut
            if note := documents.load(folder / _NOTE, EntryNote):
                return cls(folder, note)
        return None

    def fits(self, slot: Path, blobs: Mapping[str, str]) -> bool:
        """Whether it would be right in this slot, which has these tracked files."""
        note = self.note
        if note.names_origin_in_binary and len(os.fsencode(note.origin)) != len(os.fsencode(slot)):
            return False
        return note.sources.items() <= blobs.items() and all(is_reached_directly(slot / root) for root in note.roots)

    def restore(self, slot: Path, present: Sequence[str]) -> bool:
        """Make the slot's `present` roots the same as the entry, touching only what differs. False if it is damaged."""
        found = fingerprints(slot, present)
        installed = _listing(slot / _INSTALLED)
        right = installed.files if installed and installed.entry == self.note.name else {}
        if found == right and found:
            return True
        listing = _listing(self.folder / _LISTING)
        if listing is None:
            return False
        for path in reversed(found):
            if found[path] != right.get(path):
                remove(slot / path)
        missing = [path for path in listing.files if not os.path.lexists(f"{slot}/{path}")]
        if missing and fingerprints(self.folder / "files", self.note.roots) != listing.files:
            return False
        for root in self.note.roots:
            (slot / root).parent.mkdir(parents=True, exist_ok=True)
        for path in missing:
            _copy(self.folder / "files" / path, slot / path)
            if path in listing.relocated:
                _relocate(slot / path, self.note.origin, str(slot))
        self.note_installed(slot, fingerprints(slot, self.note.roots) if missing else right)
        return True

    def note_installed(self, slot: Path, files: Fingerprints) -> None:
        documents.save(slot / _INSTALLED, FileListing(entry=self.note.name, files=files), durable=False)


def save_entry(
    folder: Path, slot: Path, roots: list[str], tree: str, blobs: Mapping[str, str], why_setup_runs: str
) -> None:
    """Copy the slot's roots into a new entry."""
    note = EntryNote(name=secrets.token_hex(8), origin=str(slot), tree=tree, roots=roots, why_setup_runs=why_setup_runs)
    listing = FileListing(entry=note.name, files={})
    copied_blobs = set()
    for root in roots:
        (folder / "files" / root).parent.mkdir(parents=True, exist_ok=True)
    for path, (mode, *_) in fingerprints(slot, roots).items():
        source = slot / path
        copy = folder / "files" / path
        if not (stat.S_ISDIR(mode) or stat.S_ISLNK(mode) or stat.S_ISREG(mode)):
            continue
        _copy(source, copy)
        if stat.S_ISLNK(mode) and source.readlink().is_relative_to(slot):
            listing.relocated.add(path)
        if not stat.S_ISREG(mode):
            continue
        if source.stat().st_nlink > 1:  # uv and pnpm link to the user's cache, which an edit here would change
            source.unlink()
            _copy(copy, source)
        if copy.stat().st_size:
            blob, names_slot, is_binary = _inspect(copy, slot, "sha1" if len(tree) == 40 else "sha256")
            copied_blobs.add(blob)
            if names_slot:
                listing.relocated.add(path)
                note.names_origin_in_binary |= is_binary
    note.sources = {path: blob for path, blob in blobs.items() if blob in copied_blobs}
    listing.files = fingerprints(folder / "files", roots)
    documents.save(folder / _LISTING, listing, durable=False)
    documents.save(folder / _NOTE, note, durable=False)
    installed = fingerprints(slot, roots)
    CacheEntry(folder, note).note_installed(slot, {path: installed[path] for path in installed.keys() & listing.files})


def _listing(path: Path) -> FileListing | None:
    with suppress(PawlError):
        return documents.load(path, FileListing)
    return None


def _copy(source: Path, target: Path) -> None:
    """A file, a link, or a folder without its contents."""
    if stat.S_ISDIR(source.lstat().st_mode):
        target.mkdir()
        shutil.copymode(source, target)
    else:
        shutil.copy2(source, target, follow_symlinks=False)


def _inspect(path: Path, slot: Path, object_format: str) -> tuple[str, bool, bool]:
    """Its name as a git blob, whether it must be changed to work in another slot, and whether it is a binary."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        blob = hashlib.new(object_format, b"blob %d\0" % len(content))
        blob.update(content)
        is_binary = content.find(b"\0") >= 0
        # A program may hold the path of a library. Other binaries may have checksums, and Python mends its own.
        can_be_changed = not is_binary or content[:4] == b"\x7fELF"
        return blob.hexdigest(), can_be_changed and content.find(os.fsencode(slot)) >= 0, is_binary


def _relocate(path: Path, old: str, new: str) -> None:
    """Point a link, a script's first line, an editable install or the like at the new slot."""
    if old == new:
        return
    about = path.lstat()
    if path.is_symlink():
        target = new / path.readlink().relative_to(old)
        path.unlink()
        path.symlink_to(target)
        return
    content = path.read_bytes().replace(os.fsencode(old), os.fsencode(new))
    path.unlink()  # it may be read-only
    path.write_bytes(content)
    path.chmod(about.st_mode)
    # Python trusts a .pyc, with the old path in it, while its source has the same size and the same second.
    os.utime(path, (about.st_atime, about.st_mtime - 2))
