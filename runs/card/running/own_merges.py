"""Noticing that a worker, or an outside agent, has merged the mission's target with git itself.

Only the target's commits count as merged. Whatever comes from another branch is the card's own change.
"""

from dataclasses import replace

from runs.card.running.session import AttemptSession
from runs.git.candidate import Candidate
from runs.git.left_out import reason_for
from runs.git.litter import is_tool_cache
from runs.git.merge import between, without
from runs.git.real_merges import footing_of, newest_shared
from runs.project.target import known_tips


def of_agent(session: AttemptSession, candidate: Candidate) -> Candidate:
    """The change that was taken from a checkout, less what it has merged from the target."""
    if not candidate.history:
        return candidate
    tips = known_tips(session.repository, session.packet.target)
    merged = newest_shared(session.git, candidate.parent, candidate.history, tips)
    if not merged:
        return candidate
    return on_top_of(session, candidate, merged).save_redacted_diff(session.git, session.folder.diff, session.secrets)


def on_top_of(session: AttemptSession, candidate: Candidate, merged: list[str]) -> Candidate:
    """The same files, as a change to git's own merge of these commits.

    What was left out of the change stays as the merge has it: the target may well move a submodule.
    """
    git = session.git
    start = footing_of(git, candidate.parent, merged).commit
    theirs = between(git, candidate.parent, start).paths
    left_out = dict(candidate.left_out)
    missed = [path for path in theirs if reason_for(path, left_out) or is_tool_cache(path)]
    own = without(git, between(git, start, candidate.tree), missed)
    return replace(
        own,
        left_out=[(path, why) for path, why in candidate.left_out if path not in theirs],
        displaced=[path for path in candidate.displaced if path not in theirs],
    )
