"""Deleting old leftovers, as the retention says. Never a record, a branch, or anything of a live run."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.template.defaultfilters import pluralize

from control.fleet import inventory, removed_files
from control.fleet.item_guard import ItemGuard
from control.models import Artifact, Attempt, Invite, Project, Removal, Retention, Token
from control.models.attempt_queries import BULKY
from control.models.failures import BackgroundTask
from runs.files import lock
from runs.files.remove import remove
from runs.files.text import excerpt
from runs.git import remote
from runs.git.repository import Repository
from runs.git.slots import Pool
from runs.home import pawl_home

NOTE = "pruned.txt"
# Records, and the copy that `keep_worktrees` asked for.
_SPARED = ("*.json", "*.jsonl", "*.lock", "summary.md", "wt", NOTE)


@dataclass
class Swept:
    attempts: int = 0
    refs: int = 0
    checkouts: int = 0
    problems: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        attempts = f"{self.attempts} attempt{pluralize(self.attempts)}"
        refs = f"{self.refs} pinned ref{pluralize(self.refs)}"
        checkouts = f"{self.checkouts} idle checkout{pluralize(self.checkouts)}"
        return f"the artifacts of {attempts}, {refs} and {checkouts}"


def sweep(now: datetime) -> Swept:
    """Sweep a server's repositories, and delete the sessions, tokens and invites that have expired."""
    held = lock.acquire(pawl_home() / "sweep.lock")
    if not held:
        return Swept(problems=["Another sweep is under way. Wait for it."])
    with held:
        one = _Sweep(now)
        for project in Project.objects.all():
            one.guard.run(project, partial(one.sweep_project, project))
        one.sweep_removed()
        Session.objects.filter(expire_date__lt=now).delete()
        Token.objects.filter(expires_at__lt=now).delete()
        Invite.objects.filter(expires_at__lt=now).delete()
        Retention.objects.filter(pk=one.policy.pk).update(swept_at=now)
    one.swept.problems = [failure.message for failure in one.guard.failures()]
    return one.swept


def sweep_worker(worker: str, now: datetime) -> None:
    """Sweep the attempts and the clones on a fleet's worker."""
    one = _Sweep(now, worker)
    one.sweep_removed()
    runs = [run for project in Project.objects.all() for run in inventory.of(project)]
    for run in runs:
        if not run.is_live:
            one.prune_attempts(run.attempts.filter(worker=worker), copies=False)
    is_in_use = any(run.is_live and run.attempts.filter(worker=worker).exists() for run in runs)
    for clone in remote.clones():
        one.guard.run(str(clone), partial(one.sweep_repository, clone, runs, is_in_use=is_in_use))


class _Sweep:
    """One pass over one machine's disk. What it can't delete is recorded, and the rest still goes."""

    def __init__(self, now: datetime, worker: str = "") -> None:
        self.policy = Retention.current()
        self.swept = Swept()
        self.guard = ItemGuard(BackgroundTask.DELETE_LEFTOVERS, machine=worker)
        self._now = now
        for failure in self.guard.failures():  # the last pass's: this one tries again all that is still to go
            self.guard.clear(failure.item)

    def sweep_removed(self) -> None:
        """Delete what this machine still has of the runs that people have removed."""
        for removal in Removal.objects.all():
            self.guard.run(str(removal), partial(removed_files.delete_from_home, removal))

    def sweep_project(self, project: Project) -> None:
        root = Path(project.path)
        runs = inventory.of(project)
        for run in runs:
            if not run.is_live:
                self.prune_attempts(run.attempts)
        # A repository's runs share its checkouts.
        self.sweep_repository(root, runs, is_in_use=any(run.is_live for run in runs))
        expired = self._with_expired_pins(root, runs)
        for url in {run.remote for run in expired if run.remote}:
            pins = [str(run.pins) for run in expired if run.remote == url]
            self.guard.run(f"a remote of {project}", partial(self._unpin_remotely, root, url, pins))

    def sweep_repository(self, root: Path, runs: list[inventory.RunFiles], *, is_in_use: bool) -> None:
        """Delete its expired refs and, unless it is in use, its idle checkouts."""
        for run in self._with_expired_pins(root, runs):
            self.swept.refs += _unpin(Repository(root), str(run.pins))
        if self.policy.checkout_days and not is_in_use:
            self.swept.checkouts += _free(Pool(root), self._now - timedelta(self.policy.checkout_days))

    def prune_attempts(self, attempts: QuerySet[Attempt], *, copies: bool = True) -> None:
        """Delete the artifacts of the old ones. `copies` includes those that came through the database."""
        if not self.policy.artifact_days:
            return
        for attempt in attempts.filter(ended_at__lt=self._now - timedelta(self.policy.artifact_days)).defer(*BULKY):
            self.guard.run(attempt, partial(self._prune_attempt, attempt, copies=copies))

    def _prune_attempt(self, attempt: Attempt, *, copies: bool) -> None:
        folders = {attempt.home, attempt.folder} if copies else {attempt.home}
        pruned = [folder for folder in folders if _prune(attempt, folder, self._now)]
        if pruned:
            self.swept.attempts += 1

    def _unpin_remotely(self, root: Path, url: str, pins: list[str]) -> None:
        self.swept.refs += remote.unpin(Repository(root), url, pins)

    def _with_expired_pins(self, root: Path, runs: list[inventory.RunFiles]) -> list[inventory.RunFiles]:
        if not self.policy.ref_days or not root.is_dir():
            return []
        cutoff = self._now - timedelta(self.policy.ref_days)
        return [run for run in runs if not run.is_live and run.pins and run.ended_at and run.ended_at < cutoff]


def _prune(attempt: Attempt, folder: Path, now: datetime) -> bool:
    if folder.is_symlink():
        return False
    spared = (*_SPARED, "changes.diff") if _needs_its_diff(attempt) else _SPARED
    doomed = sorted(path for path in folder.glob("*") if not any(map(path.match, spared)))
    if not doomed:
        return False
    names = [path.name for path in doomed]
    if attempt.comes_as_rows:  # or the files would be laid out again
        Artifact.objects.filter(folder=attempt.mirror, name__in=names).delete()
    for path in (*doomed, folder / NOTE):  # the note may be a link
        remove(path)
    (folder / NOTE).write_text(f"Retention deleted these on {now:%Y-%m-%d}: {', '.join(names)}\n", errors="replace")
    return True


def pruned_on(folder: Path) -> str:
    """The day on which retention deleted the folder's artifacts. Empty if it hasn't."""
    day = re.search(r"\d{4}-\d\d-\d\d", excerpt(folder / NOTE, 100))
    return day[0] if day else ""


def _needs_its_diff(attempt: Attempt) -> bool:
    """Whether its change became a commit, or may yet."""
    if attempt.commit or attempt.is_kept:
        return True
    return attempt.experiment is not None and attempt.number in attempt.experiment.waiting_numbers


def _free(pool: Pool, cutoff: datetime) -> int:
    """Delete the checkouts if none was used since `cutoff`. Taking one writes to its lock, which so tells when."""
    used = [path.stat().st_mtime for path in pool.path.glob("*.lock")]
    return pool.free() if used and max(used) < cutoff.timestamp() else 0


def _unpin(repository: Repository, pins: str) -> int:
    deletions = repository.git("for-each-ref", "--format=delete %(refname) %(objectname)", pins)
    if deletions:
        repository.git("update-ref", "--no-deref", "--stdin", stdin=f"{deletions}\n")
    return len(deletions.splitlines())
