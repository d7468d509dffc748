"""Deciding whether a checkout's setup can be restored, and storing it if it had to run."""

import hashlib
import json
import os
import posixpath
import re
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from runs.attempt.sandboxing import PACKAGES
from runs.attempt.settings import SetupCache
from runs.attempt.setup_cache.entry import CacheEntry, save_entry
from runs.attempt.setup_cache.installed import find_roots
from runs.files import stamps
from runs.files.remove import remove
from runs.files.store import FolderStore
from runs.files.text import join_truncated
from runs.git.checkout import Checkout
from runs.git.repository import TOOL_CACHES
from runs.globs import Globs

_HISTORY = 2000  # commits
_INTERPRETERS = ("node", "python", "python3", "ruby")
# Setup leaves these about, and the checks do as well without them.
_NOT_NEEDED = [f"**/{name}/" for name in (".git", "*.egg-info", ".husky/_", *TOOL_CACHES)]
_SERVICES = (
    "it starts a service, or has a teardown. To install only once, guard that step: `test -d node_modules || npm ci`"
)


@dataclass(frozen=True)
class SetupJob:
    """The setup of one use of a checkout."""

    command: str
    workdir: str
    commit: str
    is_sandboxed: bool
    copied: Sequence[str]
    prepare: Callable[[], str | None]  # readies an emptied checkout; like `run`, it returns what went wrong
    run: Callable[[], str | None]
    has_services: Callable[[], bool]


class CachedSetup:
    """Sets a checkout up from the cache if it can.

    An entry serves only the commit that it was made from and those that follow from it. So what a candidate's own
    scripts installed reaches no other checkout, unless that candidate is kept.
    """

    def __init__(
        self, settings: SetupCache, store: FolderStore, checkout: Checkout, warn: Callable[[str], None]
    ) -> None:
        self._settings = settings
        self._store = store
        self._checkout = checkout
        self._slot = checkout.path.parent
        self._warn = warn
        self._cached = Globs(settings.paths)
        self._keys = Globs(settings.key_paths)
        self._told: set[str] = set()

    def set_up(self, job: SetupJob) -> str | None:
        """Restore, or run setup and store what it made. Returns what went wrong, if anything did."""
        entries = (entry.split("\t", 1) for entry in self._checkout.git.entries("ls-files", "-z", "--stage"))
        modes_and_blobs = {path: about.split() for about, path in entries}
        blobs = {path: about[1] for path, about in modes_and_blobs.items()}
        if tracked := list(filter(self._cached.match, blobs)):
            return (
                f"setup_cache.paths matches {join_truncated(tracked)}, which git tracks. "
                "List only what setup makes, such as node_modules."
            )
        key_files = {path: blob for path, blob in blobs.items() if self._keys.match(path)} | dict(self._copied(job))
        if not key_files:
            self._tell(
                f"setup_cache.key_paths ({join_truncated(self._settings.key_paths)}) matches no file of this commit, "
                "so nothing is cached. Commit the lock file, and give its path from the root of the repository."
            )
            return self._empty(job) or job.run()
        submodules = {path: about[1] for path, about in modes_and_blobs.items() if about[0] == "160000"}
        key = self._key(job, key_files | submodules | _named_files(job, blobs))
        trees = self._checkout.git("log", f"--max-count={_HISTORY}", "--format=%T", job.commit, "--").split()
        with self._store.locked(key):
            entry = self._restore(key, trees, blobs)
            if entry is None:
                return self._empty(job) or self._run_and_store(job, key, trees[0], blobs)
        if not entry.note.why_setup_runs and not job.has_services():
            return None
        self._say_why_setup_runs(entry.note.why_setup_runs)
        return job.run()

    def _copied(self, job: SetupJob) -> Iterator[tuple[str, str]]:
        """The key files that come from `copy_paths`, with their hashes."""
        for path in filter(self._keys.match, job.copied):
            if (self._checkout.path / path).is_file():
                yield path, hashlib.sha256((self._checkout.path / path).read_bytes()).hexdigest()

    def _key(self, job: SetupJob, files: Mapping[str, str]) -> str:
        programs = [os.path.realpath(path) for path in map(shutil.which, _INTERPRETERS) if path]
        versions = [(program, Path(program).stat().st_mtime) for program in programs]
        parts = [job.command, job.workdir, job.is_sandboxed, self._settings.paths, sorted(files.items()), versions]
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()[:32]

    def _restore(self, key: str, trees: list[str], blobs: Mapping[str, str]) -> CacheEntry | None:
        for entry in filter(None, map(CacheEntry.at, self._store.folders(key))):
            if entry.note.tree in trees and entry.fits(self._slot, blobs):
                if entry.restore(self._slot, [*self._roots(), PACKAGES]):
                    self._store.mark_used(entry.folder)
                    return entry
                self._warn(f"{entry.folder}: this entry of setup_cache has been changed, so it is made again.")
                self._store.discard(entry.folder)
        return None

    def _roots(self) -> list[str]:
        return find_roots(self._slot, self._settings.paths)

    def _empty(self, job: SetupJob) -> str | None:
        """Not even `keep_paths` is spared: what an agent left there could get into the entry."""
        for root in (*self._roots(), PACKAGES):
            remove(self._slot / root)
        self._checkout.git("clean", "-qffdx")
        return job.prepare()

    def _run_and_store(self, job: SetupJob, key: str, tree: str, blobs: Mapping[str, str]) -> str | None:
        before = self._other_files()
        if failure := job.run():
            return failure
        roots = self._roots()
        if not roots:
            self._tell(
                f"Setup made nothing at setup_cache.paths ({join_truncated(self._settings.paths)}), so nothing is "
                "cached. Give the folders that it installs into, from the root of the repository."
            )
            return None
        why_setup_runs = self._what_else_setup_did(job, before, roots)
        if job.is_sandboxed:
            roots.append(PACKAGES)
        try:
            with self._store.adding(key) as folder:
                save_entry(folder, self._slot, roots, tree, blobs, why_setup_runs)
        except OSError as error:
            self._tell(f"What setup made can't be stored in setup_cache, so it will run again: {error}")
            return None
        if why_setup_runs:
            self._say_why_setup_runs(why_setup_runs)
        return None

    def _other_files(self) -> stamps.Stamps:
        """What setup shouldn't change. A package manager may touch its own lock file."""
        skipped = Globs([*self._settings.paths, *_NOT_NEEDED])
        found = stamps.stamp(self._checkout.path, skipped.match)
        return {path: stamp for path, stamp in found.items() if not (skipped.match(path) or self._keys.match(path))}

    def _what_else_setup_did(self, job: SetupJob, before: stamps.Stamps, roots: list[str]) -> str:
        """Why restoring the roots can't stand in for setup. Empty if it can."""
        if job.has_services() or "PAWL_PORT" in job.command:
            return _SERVICES
        after = self._other_files()
        changed = {path for path, _ in before.items() ^ after.items()}
        changed -= {str(folder) for root in roots for folder in Path(root).relative_to("tree").parents}
        if topmost := sorted(path for path in changed if changed.isdisjoint(map(str, Path(path).parents))):
            return (
                f"it also changes {join_truncated(topmost)}. Add to setup_cache.paths what the key files alone "
                "decide, and move a step that builds the source into the gate"
            )
        return ""

    def _say_why_setup_runs(self, why: str) -> None:
        self._tell(f"Setup runs in every checkout, after setup_cache is restored, because {why or _SERVICES}.")

    def _tell(self, warning: str) -> None:
        if warning not in self._told:
            self._told.add(warning)
            self._warn(warning)


def _named_files(job: SetupJob, blobs: Mapping[str, str]) -> dict[str, str]:
    """The tracked files that the command names, such as an install script."""
    words = re.findall(r"[\w./@+-]+", job.command)
    paths = {posixpath.normpath(posixpath.join(job.workdir, word)) for word in words}
    return {path: blobs[path] for path in paths & blobs.keys()}
