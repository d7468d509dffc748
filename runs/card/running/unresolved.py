"""Telling whether the conflicts of a card's merge can be resolved by its worker, and whether they have been.

A conflict with no markers is resolved by changing one of its files, or by naming one in the summary.
"""

import json

from runs.attempt.path_rules import PathRule, Violation
from runs.card.running.session import AttemptSession
from runs.files.text import join_truncated
from runs.git.conflicts import MergeConflict, paths_of
from runs.git.merge import between
from runs.git.real_merges import with_markers

# The subject of the commit by which later attempts know of a worker's choice. No such commit reaches a branch.
_KEPT = "Conflicts that the worker has chosen to leave as git has them"


def note_those_named(session: AttemptSession, commit: str, summary: str) -> str:
    """The work, with a record of the conflicts that it leaves as they are on purpose."""
    named = paths_of(each for each in _overlooked(session, commit) if each.is_named_in(summary))
    if not named:
        return commit
    return session.commit(f"{commit}^{{tree}}", commit, message="\n".join([_KEPT, "", *named]))


def fault_of(session: AttemptSession, commit: str) -> str | None:
    """What is wrong, if the work has passed over a conflict."""
    paths = paths_of(_overlooked(session, commit))
    if not paths:
        return None
    return (
        f"conflicts with no markers are unresolved in {join_truncated(paths, 50)}. "
        "Change each file, or name it in the summary and say why it is right as it is"
    )


def for_a_person(violations: list[Violation], branch: str, merged: list[str]) -> str:
    """Why no worker can resolve the conflicts that break these rules, and what a person can do."""
    where = ", and in ".join(violation.describe("the card's paths") for violation in violations)
    cure = (
        f"merge by hand (`git switch {branch}`, `git merge {' '.join(merged)}`, resolve, commit, switch back) and retry"
    )
    if all(violation.rule is not PathRule.DENIED for violation in violations):
        paths = json.dumps([*(path for violation in violations for path in violation.paths), "**"], ensure_ascii=False)
        cure = f"name that in the card's `paths`, as in {paths}, or {cure}"
    return f"the merge conflicts in {where}, so no agent may resolve it.\nTo go on, {cure}."


def _overlooked(session: AttemptSession, commit: str) -> list[MergeConflict]:
    footing = session.footing(commit)
    if not footing.explained:
        return []
    changed = between(session.git, footing.commit, commit).paths
    evident = {*changed, *with_markers(session.git, footing, commit)}  # markers are a fault of their own
    own = (commit, *(f"^{side}" for side in footing.sides))
    kept = session.git("rev-list", "--no-commit-header", "--format=%b", "--fixed-strings", f"--grep={_KEPT}", *own)
    return [each for each in footing.explained if evident.isdisjoint(each.held) and not each.is_named_in(kept)]
