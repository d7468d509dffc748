"""Deleting old leftovers. Never a record, a branch, or anything of a live run."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from pathlib import Path

from django.contrib.sessions.models import Session
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from control.models import Artifact, Attempt, Invite, Project, Retention, Token, User
from control.models.attempts import BULKY
from control.services import audit, inventory, permissions
from runs.errors import ConfigError, PawlError, explain
from runs.files import lock
from runs.files.remove import remove
from runs.git import remote
from runs.git.repository import Repository
from runs.git.slots import Pool
from runs.home import pawl_home

logger = logging.getLogger(__name__)
_EVERY = timedelta(hours=1)
_MOST_DAYS = 36500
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
        counts = {"attempt": self.attempts, "pinned ref": self.refs, "idle checkout": self.checkouts}
        return "the artifacts of {}, {} and {}".format(*(f"{n} {noun}{'s' * (n != 1)}" for noun, n in counts.items()))


@transaction.atomic
def set_policy(artifact_days: int | None, ref_days: int | None, checkout_days: int | None, *, by: User) -> Retention:
    permissions.require_admin(by)
    days = {"artifact_days": artifact_days, "ref_days": ref_days, "checkout_days": checkout_days}
    for name, value in days.items():
        if value is not None and not 1 <= value <= _MOST_DAYS:
            raise ConfigError(f"Give 1 to {_MOST_DAYS:,} days, or nothing to keep them for ever.", name)
    Retention.objects.filter(pk=Retention.current().pk).update(**days)
    audit.record(by, "retention.set", "retention", ", ".join(f"{k} {v or 'for ever'}" for k, v in days.items()))
    return Retention.current()


def sweep_now(*, by: User) -> Swept:
    permissions.require_admin(by)
    swept = _sweep(timezone.now())
    audit.record(by, "retention.swept", "retention", f"deleted {swept}")
    return swept


def sweep_if_due(now: datetime) -> None:
    last = Retention.current().swept_at
    if last is None or now - last >= _EVERY:
        swept = _sweep(now)
        if swept.attempts or swept.refs or swept.checkouts:
            audit.record(audit.PAWL, "retention.swept", "retention", f"deleted {swept}")
        _warn_of(swept)


class WorkerSweeper:
    """Follows each of the servers' sweeps on a disk that they can't reach."""

    def __init__(self, worker: str) -> None:
        self._worker = worker
        self._followed: datetime | None = None

    def sweep_if_due(self, now: datetime) -> None:
        policy, swept = Retention.current(), Swept()
        if policy.swept_at == self._followed:
            return
        self._followed, runs = (
            policy.swept_at,
            [run for project in Project.objects.all() for run in inventory.of(project)],
        )
        for run in (run for run in runs if not run.is_live):
            _prune_run(run.attempts.filter(worker=self._worker), policy, now, swept, copies=False)
        is_wanted = any(run.is_live and run.attempts.filter(worker=self._worker).exists() for run in runs)
        for clone in remote.clones():
            with _noting(swept):
                for run in runs:
                    if _is_unpinned(run, policy, now):
                        _unpin(Repository(clone), str(run.pins))
                if policy.checkout_days and not is_wanted:
                    _free(Pool(clone), now - timedelta(policy.checkout_days))
        _warn_of(swept)


def _warn_of(swept: Swept) -> None:
    for problem in swept.problems:
        logger.warning("Retention: %s", problem)


def _sweep(now: datetime) -> Swept:
    held = lock.acquire(pawl_home() / "sweep.lock")
    if not held:
        return Swept(problems=["Another sweep is under way. Wait for it."])
    with held:
        policy, swept = Retention.current(), Swept()
        for project in Project.objects.all():
            with _noting(swept):
                _sweep_project(project, policy, now, swept)
        Session.objects.filter(expire_date__lt=now).delete()
        Token.objects.filter(expires_at__lt=now).delete()
        Invite.objects.filter(expires_at__lt=now).delete()
        Retention.objects.filter(pk=policy.pk).update(swept_at=now)
    return swept


def _sweep_project(project: Project, policy: Retention, now: datetime, swept: Swept) -> None:
    root, runs = Path(project.path), inventory.of(project)
    for run in (run for run in runs if not run.is_live):
        _prune_run(run.attempts, policy, now, swept)
    unpinned = [run for run in runs if _is_unpinned(run, policy, now) and root.is_dir()]
    swept.refs += sum(_unpin(Repository(root), str(run.pins)) for run in unpinned)
    for url in {run.remote for run in unpinned if run.remote}:
        with _noting(swept):
            swept.refs += remote.unpin(Repository(root), url, [str(run.pins) for run in unpinned if run.remote == url])
    if policy.checkout_days and not any(run.is_live for run in runs):  # a repository's runs share its checkouts
        swept.checkouts += _free(Pool(root), now - timedelta(policy.checkout_days))


def _is_unpinned(run: inventory.RunFiles, policy: Retention, now: datetime) -> bool:
    return bool(
        not run.is_live
        and run.pins
        and policy.ref_days
        and run.ended_at
        and run.ended_at < now - timedelta(policy.ref_days)
    )


def _prune_run(
    attempts: QuerySet[Attempt], policy: Retention, now: datetime, swept: Swept, *, copies: bool = True
) -> None:
    if policy.artifact_days:
        for attempt in attempts.filter(ended_at__lt=now - timedelta(policy.artifact_days)).defer(*BULKY):
            with _noting(swept):
                folders = {attempt.home, attempt.folder} if copies else {attempt.home}
                swept.attempts += max(_prune(attempt, folder, now) for folder in folders)


def _prune(attempt: Attempt, folder: Path, now: datetime) -> bool:
    if folder.is_symlink():
        return False
    spared = (*_SPARED, "changes.diff") if attempt.commit or attempt.outcome == "merged" else _SPARED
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


def _free(pool: Pool, cutoff: datetime) -> int:
    """Taking a slot writes to its lock, which so tells when it was last used."""
    used = [path.stat().st_mtime for path in pool.path.glob("*.lock")]
    return pool.free() if used and max(used) < cutoff.timestamp() else 0


def _unpin(repository: Repository, pins: str) -> int:
    deletions = repository.git("for-each-ref", "--format=delete %(refname) %(objectname)", pins)
    if deletions:
        repository.git("update-ref", "--no-deref", "--stdin", stdin=f"{deletions}\n")
    return len(deletions.splitlines())


@contextmanager
def _noting(swept: Swept) -> Iterator[None]:
    try:
        yield
    except (PawlError, OSError) as error:
        swept.problems.append(explain(error))
