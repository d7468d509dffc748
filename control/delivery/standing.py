"""How a run's branch stands: how far behind its target, where the two conflict, and what isn't pushed.

A look fetches commits by their ids, so it moves no ref.
"""

import json
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db.models import F
from django.utils import timezone

from control.delivery.project_remotes import ProjectRemotes
from control.models import Experiment, Mission
from runs.errors import PawlError, explain
from runs.experiment.settings.config import load_config
from runs.files.text import printable
from runs.git.divergence import conflicts_between, count_beyond
from runs.git.history import branch_stamp
from runs.git.repository import Repository
from runs.git.unpublished import others_unpublished
from runs.process.secrets import Secrets
from runs.project.target import implied_target

Run = Experiment | Mission
Columns = dict[str, Any]

_COMPARISON = ("last_seen", "compared_with", "behind", "conflicts", "unpushed", "carried")
_MOST_CONFLICTS = 1000
_NOTE_EVERY = timedelta(seconds=45)  # a look that has found nothing new


def target_of(run: Run, remotes: ProjectRemotes | None = None) -> str:
    """The branch that the run's work returns to. Empty if none can be told.

    A run of an earlier release has none recorded. Then it is the one that its definition names, or else the remote's
    default branch, for which the remote may be called.
    """
    if run.target:
        return run.target
    remotes = remotes or ProjectRemotes(run.project)
    return _defined_target(run, remotes.repository) or remotes.default_branch()


def fetch_target_of(run: Run) -> tuple[str, str]:
    """The name of the run's target, and its commit, fetched just now."""
    remotes = ProjectRemotes(run.project)
    target = target_of(run, remotes)
    return target, remotes.target_commit(target)


def look(run: Run) -> None:
    """Fetch the target and the remote's branch, and store how the run's branch stands, on its row and on `run`."""
    look_at_each([run])


def look_at_each(runs: Iterable[Run]) -> None:
    """Do `look` for runs of one project."""
    remotes = None
    for run in runs:
        remotes = remotes or ProjectRemotes(run.project)
        store(run, measure(run, remotes))


def measure(run: Run, remotes: ProjectRemotes) -> Columns:
    """Git's part of a look. With the remote away, the branch is compared with what was last seen there."""
    columns: Columns = {name: getattr(run, name) for name in _COMPARISON}
    columns |= {"looked_at": timezone.now(), "look_problem": ""}
    if isinstance(run, Mission) and run.mends_id:  # the branch is the experiment's, whose page says how it stands
        return columns
    seen = dict(run.last_seen)
    try:
        seen["is_far"] = remotes.is_far
        try:
            seen |= _see_remotes(run, remotes)
        except PawlError as error:
            columns["look_problem"] = _words(error)
        seen["stamp"] = json.dumps(branch_stamp(remotes.repository.root, run.branch))
        seen["merged"] = run.merged_commit  # a squash leaves it on no branch of the remote
        if seen != run.last_seen and "target" in seen:
            columns |= _compare(run, remotes, seen)
    except (PawlError, OSError) as error:
        columns["look_problem"] = _words(error)
    return columns


def store(run: Run, columns: Columns) -> None:
    """Save a look, unless a later one has been saved. Pages are told only of news."""
    row = type(run).objects.filter(pk=run.pk).exclude(looked_at__gt=columns["looked_at"])
    has_news = any(getattr(run, name) != value for name, value in columns.items() if name != "looked_at")
    is_old = run.looked_at is None or columns["looked_at"] - run.looked_at > _NOTE_EVERY
    pushed = columns["last_seen"].get("pushed")
    if pushed and (pushed != run.last_seen.get("pushed") or not run.remote_tips):
        run.note_remote_tip(pushed)
    for name, value in columns.items():
        setattr(run, name, value)
    if has_news:
        row.update(**columns, revision=F("revision") + 1)
    elif is_old:
        row.update(**columns)


def _defined_target(run: Run, repository: Repository) -> str:
    if isinstance(run, Mission):
        base = run.definition.base
        return run.definition.target or ("" if base == "HEAD" else implied_target(repository, base))
    try:
        return load_config(run.source).target
    except (PawlError, OSError):  # its page says what is wrong with its files
        return ""


def _see_remotes(run: Run, remotes: ProjectRemotes) -> dict[str, Any]:
    """Where the target is, and the remote's copy of the branch."""
    name = target_of(run, remotes)
    target = remotes.target_commit(name, run.last_seen.get("target", ""))
    return {
        "name": name,
        "target": target,
        "shared": target if target in remotes.heard_of() else "",  # a target that is only here isn't pushed either
        "has_a_remote": bool(remotes.own),
        "pushed": remotes.fetch(remotes.own, run.branch, run.last_seen.get("pushed", "")),
    }


def _compare(run: Run, remotes: ProjectRemotes, seen: dict[str, Any]) -> Columns:
    repository = remotes.repository
    tip = repository.tip(run.branch)
    if tip is None:
        return {"last_seen": seen, "compared_with": "", "behind": 0, "conflicts": [], "unpushed": 0, "carried": 0}
    behind = count_beyond(repository, seen["target"], [tip])
    conflicts = conflicts_between(repository, tip, seen["target"]) if behind else []
    on_a_remote = [seen["pushed"], seen["shared"], seen["merged"], *remotes.heard_of()]
    return {
        "last_seen": seen,
        "compared_with": seen["name"],
        "behind": behind,
        "conflicts": [printable(path) for path in conflicts[:_MOST_CONFLICTS]],
        "carried": len(others_unpublished(repository, run.base_commit, [seen["target"], seen["merged"]])),
        "unpushed": count_beyond(repository, tip, filter(None, on_a_remote)) if seen["has_a_remote"] else 0,
    }


def _words(error: PawlError | OSError) -> str:
    return printable(Secrets().redact(explain(error)))
