"""Which of Pawl's changes are on the branch now, and what the branch would be without them.

It goes by content, so a rebase, a squash or a cherry-pick makes no difference. Each kept change, newest first, is
taken out of the branch's tree as `git revert` would do it, and so is each mend. What is left is the work of others.
"""

import math
import re
from collections import defaultdict
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property

from runs.experiment.records.commit_marks import CommitMark, mark_of
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import Outcome, Record, State
from runs.experiment.results.mends import MendRemover, mends_among
from runs.files import journal
from runs.files.scratch import scratch_folder
from runs.git.command import Git
from runs.git.history import Commit, commits_between, commits_named
from runs.git.merged import is_merged
from runs.git.private import private_git
from runs.git.repository import Repository
from runs.git.undoing import holds_whole, is_as_in_any, stand_in, undo


class Fate(StrEnum):
    """What has become of a kept change."""

    STANDS = "stands"
    PARTLY = "partly"  # only some of it is there
    INSEPARABLE = "inseparable"  # others have changed the same lines
    REVERTED = "reverted"
    DROPPED = "dropped"
    ON_TARGET = "on_target"  # only in a pull request, which doesn't claim what the target has already

    @property
    def is_credited(self) -> bool:
        return self in (Fate.STANDS, Fate.PARTLY)

    @property
    def is_gone(self) -> bool:
        return self in (Fate.REVERTED, Fate.DROPPED)


@dataclass(frozen=True)
class KeptChange:
    """One commit that Pawl put on the branch."""

    iter: int  # the attempt that made it
    record: Record  # that kept it: the attempt's own, or a combination's
    commit: str | None  # as the branch has it now, or else as it was recorded
    fate: Fate = Fate.STANDS


@dataclass(frozen=True)
class Credit:
    """Pawl's part in a branch. The difference between `without` and `tip` is that, and nothing else."""

    without: str
    tip: str
    changes: list[KeptChange]  # all that were ever kept, oldest first
    twins: dict[str, str] = field(default_factory=dict)  # for recorded commits, `without` or `tip` if it has their tree
    has_others_work: bool = False  # `without` differs from the run's base
    is_deleted: bool = False  # the branch
    mends: list[Commit] = field(default_factory=list)  # those that were taken out with the changes, newest first

    @property
    def on_target(self) -> list[int]:
        return [change.iter for change in self.changes if change.fate is Fate.ON_TARGET]

    @property
    def credited(self) -> list[KeptChange]:
        return [change for change in self.changes if change.fate.is_credited]

    @property
    def undone(self) -> list[int]:
        """The records whose proofs no longer apply, since a change of theirs doesn't stand whole."""
        return sorted({change.record.iter for change in self.changes if change.fate is not Fate.STANDS})

    @property
    def has_change(self) -> bool:
        return self.without != self.tip


def find_credit(folder: Folder, state: State, repository: Repository | None = None) -> Credit:
    """Compare the journal with the branch as it is now. `repository` has the branch, if the folder's own doesn't."""
    repository = repository or Repository(folder.root)
    found = repository.tip(folder.branch)  # before the journal, which then has each commit that is yet recorded
    changes = kept_changes(folder)
    tip = found or _last_tip_if_merged(repository, state) or state.base_commit
    with closing(_Branch(repository, folder, state, tip, changes)) as branch:
        return replace(branch.credit(), is_deleted=found is None and bool(changes))


def kept_changes(folder: Folder) -> list[KeptChange]:
    """The changes that the journal says were kept, whatever has become of them."""
    changes = []
    for record, _ in journal.read(folder.journal, Record, skip_corrupt=True, containing=b'"merged"'):
        if record.outcome is not Outcome.MERGED:
            continue
        if record.includes and len(record.includes) == len(record.commits):
            changes += [
                KeptChange(n, record, commit) for n, commit in zip(record.includes, record.commits, strict=True)
            ]
        else:
            changes.append(KeptChange(record.iter, record, record.commit))
    return changes


def credit_at(
    folder: Folder,
    state: State,
    repository: Repository,
    changes: list[KeptChange],
    commit: str,
    mends: list[Commit] | None = None,
) -> Credit:
    """Pawl's part in any commit, such as one of the target. The `mends` are by default those in its history."""
    with closing(_Branch(repository, folder, state, commit, changes)) as branch:
        return branch.credit(mends)


def credit_beyond(folder: Folder, state: State, repository: Repository, whole: Credit, target: str) -> Credit:
    """The part of the credit that the commit `target` lacks, which is what a pull request may claim."""
    changes = kept_changes(folder)
    there = credit_at(folder, state, repository, changes, target, mends_up_to(folder, state, repository, whole.tip))
    merged = {each.iter for each in there.changes if each.fate in (Fate.STANDS, Fate.INSEPARABLE)}
    merged -= {each.iter for each in whole.changes if each.fate.is_gone}
    if not merged:
        return whole
    changes = [replace(each, fate=Fate.ON_TARGET) if each.iter in merged else each for each in changes]
    mends = [mend for mend in whole.mends if mend not in there.mends]
    rest = credit_at(folder, state, repository, changes, whole.tip, mends)
    return replace(rest, has_others_work=whole.has_others_work)


def mends_up_to(folder: Folder, state: State, repository: Repository, tip: str) -> list[Commit]:
    """The experiment's mends in the history of `tip`, newest first."""
    return mends_among(repository, commits_between(repository, state.base_commit, tip), folder.branch)


def _last_tip_if_merged(repository: Repository, state: State) -> str | None:
    """A branch is often deleted once it is merged, and its work then lives on. No remote is asked."""
    best = state.best_commit and repository.resolve(state.best_commit)
    if not best:
        return None
    names = [state.target, *(f"{remote}/{state.target}" for remote in repository.remotes)] if state.target else []
    tips = {tip for name in ("HEAD", "origin/HEAD", *names) if (tip := repository.resolve(name))}
    return best if any(is_merged(repository, best, tip) for tip in tips) else None


class _Branch:
    """A branch, from which the kept changes are taken out one by one."""

    def __init__(
        self, repository: Repository, folder: Folder, state: State, tip: str, changes: list[KeptChange]
    ) -> None:
        self._repository = repository
        self._folder = folder
        self._state = state
        self._changes = changes
        self._held = ExitStack()
        self._history = commits_between(repository, state.base_commit, tip)
        self._in_history = {commit.id for commit in self._history}
        recorded = [state.base_commit, state.baseline_commit, state.best_commit or "", tip]
        recorded += [change.commit or "" for change in changes]
        self._commits = {commit.id: commit for commit in (*self._history, *commits_named(repository, recorded))}
        self._tip = self._before_a_landing(tip)

    def close(self) -> None:
        self._held.close()

    def credit(self, mends: list[Commit] | None = None) -> Credit:
        if mends is None:
            mends = mends_among(self._repository, self._history, self._folder.branch)
        remover = MendRemover(self._repository, mends)
        tip_tree = tree = self._tree_of(self._tip)
        changes: list[KeptChange] = []
        for change in reversed(self._changes):
            on_branch = self._on_branch(change)
            commit = self._commits.get(change.commit or "", on_branch)
            fate = change.fate
            if commit and remover.left:
                tree = remover.take_out(self._git, tree, after=on_branch or commit)
            if fate is not Fate.ON_TARGET:
                fate, tree = self._take_out(commit, on_branch, tree)
            if commit and fate.is_credited and remover.removed and self._is_mended_away(commit):
                fate = Fate.REVERTED if on_branch else Fate.DROPPED
            changes.append(KeptChange(change.iter, change.record, on_branch.id if on_branch else change.commit, fate))
        changes.reverse()
        if remover.left:
            tree = remover.take_out(self._git, tree)
        if not any(change.fate.is_credited for change in changes):  # mends alone are no gain
            tree = tip_tree
        without = self._tip if tree == tip_tree else self._commit_of(tree)
        compared = {tree: without, tip_tree: self._tip}
        twins = {each.id: compared[each.tree] for each in self._commits.values() if each.tree in compared}
        has_others_work = tree != self._tree_of(self._state.base_commit)
        return Credit(without, self._tip, changes, twins, has_others_work, mends=remover.removed)

    def _is_mended_away(self, commit: Commit) -> bool:
        """Whether a change that is there once the mends are taken out is not there with them."""
        tree = self._tree_of(self._tip)
        undone = undo(self._git, commit, tree)
        return self._was_rolled_back(commit, commit, tree) if undone.conflicts else undone.tree == tree

    def _before_a_landing(self, tip: str) -> str:
        """The runner moves the branch before it writes the record. Until then, its commits are nobody's."""
        recorded = {change.commit for change in self._changes}
        at = tip
        while self._state.iter_in_progress and at not in recorded and at in self._commits:
            if at in (self._state.best_commit, self._state.base_commit):
                break
            if not mark_of(self._folder, self._commits[at]):
                break
            at = self._commits[at].parent
        return at if at == self._state.best_commit else tip

    def _on_branch(self, change: KeptChange) -> Commit | None:
        """The change's commit in the branch's history: the recorded one, or else one that names its attempt."""
        if change.commit in self._in_history:
            return self._commits[change.commit]
        return next((commit for commit, mark in self._marked.get(change.iter, []) if _scores_as(change, mark)), None)

    @cached_property
    def _marked(self) -> dict[int, list[tuple[Commit, CommitMark]]]:
        """The history's commits that name an attempt, by its number."""
        marked = defaultdict(list)
        for commit in self._history:
            if mark := mark_of(self._folder, commit):
                marked[mark.iter].append((commit, mark))
        return marked

    def _take_out(self, commit: Commit | None, on_branch: Commit | None, tree: str) -> tuple[Fate, str]:
        """What has become of the commit's change, and the tree without it."""
        gone = Fate.REVERTED if on_branch else Fate.DROPPED
        if commit is None or not commit.parent:
            return gone, tree
        if commit.tree == tree:
            return Fate.STANDS, self._tree_of(commit.parent)
        if self._tree_of(commit.parent) == tree:
            return gone, tree
        undone = undo(self._git, commit, tree)
        if undone.tree != tree:
            return Fate.STANDS if holds_whole(self._git, commit, tree) else Fate.PARTLY, undone.tree
        if undone.conflicts and on_branch and not self._was_rolled_back(commit, on_branch, tree):
            return Fate.INSEPARABLE, tree
        return gone, tree

    def _was_rolled_back(self, commit: Commit, on_branch: Commit, tree: str) -> bool:
        """Whether a change that conflicts was undone first, or together with earlier changes to its lines."""
        if self._is_reverted(on_branch.id) or self._is_reverted(commit.id):
            return True
        paths = self._git.entries("diff-tree", "-r", "-z", "--no-renames", "--name-only", commit.parent, commit.id)
        recorded = [change.commit for change in self._changes]
        earlier = recorded[: recorded.index(commit.id)] if commit.id in recorded else []
        return is_as_in_any(self._git, tree, paths, [self._state.base_commit, *filter(None, earlier)])

    def _is_reverted(self, commit: str) -> bool:
        """Whether a commit says that it reverts this one, and is not reverted itself."""
        return any(commit in named and not self._is_reverted(revert) for revert, named in self._reverts.items())

    @cached_property
    def _reverts(self) -> dict[str, list[str]]:
        """The branch's reverts, each with the commits that it names."""
        search = ("--grep=This reverts commit", "--no-commit-header", "--format=%H %B%x00")
        listed = self._git("rev-list", "--ignore-missing", *search, self._tip, f"^{self._state.base_commit}")
        entries = [entry.strip().partition(" ") for entry in listed.split("\0")]
        return {name: re.findall(r"This reverts commit (\w+)", message) for name, _, message in entries}

    def _commit_of(self, tree: str) -> str:
        """A commit that people know, if one has this tree. Else one that is made for the purpose."""
        known = (self._state.base_commit, *(commit.id for commit in reversed(self._history)), *self._commits)
        if found := next((name for name in known if self._tree_of(name) == tree), None):
            return found
        return stand_in(self._git, tree, self._tip, f"{self._folder.branch} without Pawl's changes")

    def _tree_of(self, commit: str) -> str:
        """Empty if the repository lacks the commit."""
        if commit not in self._commits:
            self._commits = self._commits | {each.id: each for each in commits_named(self._repository, [commit])}
        return self._commits[commit].tree if commit in self._commits else ""

    @cached_property
    def _git(self) -> Git:
        """One that runs none of the user's merge drivers. A branch that only Pawl has moved needs none."""
        scratch = self._held.enter_context(scratch_folder())
        return private_git(self._repository, scratch / "git", scratch)


def _scores_as(change: KeptChange, mark: CommitMark) -> bool:
    """Whether a mark has the change's score: on a commit that autorize didn't record, or that a rebase made anew."""
    if change.record.includes:
        return True
    score = change.record.score
    return mark.score is not None and score is not None and math.isclose(mark.score, score, abs_tol=1e-6)
