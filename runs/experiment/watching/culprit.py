"""Naming the commit of the target that lost a gain."""

from contextlib import suppress

from runs.attempt.evaluator import RejectedError
from runs.experiment.watching.bisecting import Bisection, Suspect
from runs.experiment.watching.watch_file import Culprit
from runs.files.text import printable
from runs.git.history import mainline
from runs.git.repository import Repository

_LONGEST_TEXT = 200


def find_culprit(repository: Repository, bisection: Bisection, merged: str, tip: str, last_good: str) -> Culprit:
    """Bisect the target's own line from `merged` to `tip`, and then the side branch of a merge that is to blame."""
    on_target = bisection.find(merged, mainline(repository, merged, tip), last_good)
    suspect = on_target
    while inner := _in_side_branch(repository, bisection, suspect):
        suspect = inner
    described = repository.git("rev-list", "--no-walk", "--no-commit-header", "--format=%an%x00%s", suspect.commit)
    author, _, subject = described.partition("\0")
    return Culprit(
        commit=suspect.commit,
        subject=_one_line(subject),
        author=_one_line(author),
        parent_score=suspect.step.parent_score,
        loss=suspect.step.loss,
        is_confirmed=suspect.step.is_proven,
        is_alone=suspect.is_alone,
        untested=suspect.untested,
        merged_by="" if suspect is on_target else on_target.commit,
    )


def _in_side_branch(repository: Repository, bisection: Bisection, merge: Suspect) -> Suspect | None:
    """The one commit to blame in the branch that a suspect merges. None if that branch shows no such loss by itself.

    It is measured against where it forked, since it may be older than the gain.
    """
    side = repository.resolve(f"{merge.commit}^2")
    if not (side and merge.is_alone) or merge.untested:
        return None
    commits = mainline(repository, f"{merge.commit}^", side)
    fork = repository.resolve(f"{commits[0]}^") if commits else None
    with suppress(RejectedError):
        if fork and bisection.is_past_line(side, fork):
            found = bisection.find(fork, commits)
            return found if found.is_alone else None
    return None


def _one_line(text: str) -> str:
    return " ".join(printable(text).split())[:_LONGEST_TEXT]
