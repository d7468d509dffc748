"""The files that some of the kept changes make: put on a target, or taken out of a branch. No checkout is needed."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache

from runs.experiment.records.folder import Folder
from runs.experiment.results.credit import Credit, kept_changes
from runs.files.scratch import scratch_folder
from runs.git.candidate import Candidate
from runs.git.changes import changes_between, tree_with
from runs.git.command import Git
from runs.git.divergence import holds
from runs.git.history import Commit, commits_named
from runs.git.merge import between
from runs.git.private import private_git
from runs.git.replay import replay
from runs.git.repository import Repository
from runs.git.undoing import is_as_in_any, stand_in, undo


@dataclass
class Replayed:
    """Changes made one on top of another. Those that can't be made are passed over."""

    tree: str
    trees: dict[int, str] = field(default_factory=dict)  # after each change that was made
    present: list[int] = field(default_factory=list)  # those that were there already
    conflicts: dict[int, list[str]] = field(default_factory=dict)  # the paths, for each that conflicts


class Subsets:
    """`commits` has each change's commit by its attempt's number, in the order in which they were kept."""

    def __init__(self, repository: Repository, git: Git, commits: dict[int, Commit]) -> None:
        self.repository = repository
        self.git = git
        self.commits = commits
        self._has_beneath = cache(self._is_beneath)
        self._replay = cache(self._replay_one)
        self._undo = cache(lambda number, tree: undo(git, commits[number], tree))

    def in_order(self, numbers: Iterable[int]) -> list[int]:
        wanted = set(numbers)
        return [number for number in self.commits if number in wanted]

    def put_on(self, onto: str, numbers: Iterable[int]) -> Replayed:
        made = Replayed(self.tree_of(onto))
        for number in self.in_order(numbers):
            tree, conflicts = self._replay(number, made.tree)
            if conflicts and not self._has_beneath(onto, number):
                made.conflicts[number] = conflicts
            elif conflicts or tree == made.tree:
                made.present.append(number)
            else:
                made.tree = made.trees[number] = tree
        return made

    def taken_out(self, tree: str, numbers: Iterable[int]) -> str | None:
        """None if a change that stays has edited the same lines."""
        for number in reversed(self.in_order(numbers)):
            undone = self._undo(number, tree)
            if undone.conflicts:
                return None
            tree = undone.tree
        return tree

    def tree_of(self, commit: str) -> str:
        return self.git("rev-parse", f"{commit}^{{tree}}")

    def to_check(self, tree: str, beside: str) -> str:
        """A commit of the tree, for a checkout: `beside` if it has those files, else one that is on no branch."""
        return beside if self.tree_of(beside) == tree else stand_in(self.git, tree, beside, "Some of Pawl's changes")

    def _is_beneath(self, commit: str, number: int) -> bool:
        """Whether the commit has taken the change in, though its lines have been edited since."""
        change = self.commits[number]
        if not self._replay(number, self.tree_of(commit))[1]:
            return False
        if holds(self.repository, commit, change.id):
            return True
        paths = between(self.git, change.parent, change.tree).paths
        numbers = list(self.commits)
        if is_as_in_any(self.git, commit, paths, [self.commits[numbers[0]].parent]):
            return False
        later = [self.commits[each].id for each in numbers[numbers.index(number) + 1 :]]
        for later_commit in later:  # which a squash may have put there along with it
            edits = (each for each in changes_between(self.git, change.parent, later_commit) if each.path in paths)
            grown = between(self.git, change.parent, tree_with(self.git, change.parent, edits))
            added, conflicts = replay(self.git, grown, commit)
            if grown.paths and not (added.paths or conflicts):
                return True
        return False

    def _replay_one(self, number: int, tree: str) -> tuple[str, list[str]]:
        commit = self.commits[number]
        made, conflicts = replay(self.git, Candidate(commit.parent, commit.tree, []), tree)
        return made.tree, conflicts


def commits_of(folder: Folder, credit: Credit, *, prefers_branch: bool = False) -> dict[int, Commit]:
    """Each kept change's commit as it was recorded, and else as the branch has it. Git may have thrown both away."""
    on_branch = {change.iter: change.commit for change in credit.changes}
    names = {each.iter: [each.commit, on_branch[each.iter]] for each in kept_changes(folder) if each.iter in on_branch}
    listed = commits_named(Repository(folder.root), [name for pair in names.values() for name in pair if name])
    known = {commit.id: commit for commit in listed if commit.parent}
    found = {number: [known[name] for name in pair if name in known] for number, pair in names.items()}
    return {number: commits[-1 if prefers_branch else 0] for number, commits in found.items() if commits}


@contextmanager
def open_subsets(folder: Folder, credit: Credit) -> Iterator[Subsets]:
    repository = Repository(folder.root)
    with scratch_folder() as scratch:
        yield Subsets(repository, private_git(repository, scratch / "git", scratch), commits_of(folder, credit))
