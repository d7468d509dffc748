"""The commits of the picked branch. One that others may have seen is built on, since Pawl never forces a push."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from runs.errors import ConflictError
from runs.experiment.picking.subsets import Subsets, commits_of
from runs.experiment.records.folder import Folder
from runs.experiment.records.picked import read_picked
from runs.experiment.results.credit import credit_at, kept_changes
from runs.experiment.results.measurement import require_state
from runs.experiment.results.mends import MendRemover, mends_among
from runs.files.text import join_truncated
from runs.git import remote
from runs.git.command import GitError
from runs.git.commits import CommitSettings, make_commit
from runs.git.divergence import holds
from runs.git.history import Commit, commits_between, commits_named
from runs.git.merge import carry
from runs.git.repository import Repository
from runs.git.undoing import undo


def commit_to_build_on(picked: Folder, target: str, remote_name: str, warn: Callable[[str], None]) -> str | None:
    """The tip of the earlier picked branch, unless it can simply be replaced. It calls the remotes."""
    repository = Repository(picked.root)
    local = repository.tip(picked.branch)
    earlier = read_picked(picked)
    pushed, is_sure = _pushed_tip(repository, picked.branch, remote_name, warn)
    tip = pushed if pushed and (not local or holds(repository, pushed, local)) else local
    if tip is None or holds(repository, target, tip):
        return None
    if earlier is None:
        raise ConflictError(
            f"The remote has a branch {picked.branch} already, which was not picked here. Rename or delete it there."
        )
    return None if is_sure and not pushed and tip == earlier.own_tip else tip


def _pushed_tip(
    repository: Repository, branch: str, remote_name: str, warn: Callable[[str], None]
) -> tuple[str | None, bool]:
    """The branch's commit on the first remote that has it, fetched; and whether all remotes have answered."""
    ref = f"refs/heads/{branch}"
    names = [remote_name] if remote_name and remote.url_of(repository, remote_name) else []
    is_sure = True
    for name in dict.fromkeys([*names, *repository.remotes]):
        place = repository.config.get(f"remote.{name}.pushurl", name)
        try:
            if commit := remote.refs_under(repository, place, ref.rpartition("/")[0]).get(ref):
                remote.fetch(repository, place, [commit])
                return commit, is_sure
        except GitError as error:
            is_sure = False
            warn(f"A remote can't say whether it has {branch}, so no commit of that is replaced. {error}")
    return None, is_sure


@dataclass
class PickedBranch:
    """Commits that are made one on top of another. No ref moves."""

    picked: Folder
    source: Subsets
    settings: CommitSettings
    warn: Callable[[str], None]
    tip: str
    commits: dict[int, Commit] = field(default_factory=dict)  # of the picked changes, oldest first

    def revert_all_but(self, numbers: Sequence[int], target: str) -> None:
        """Take over the changes that the earlier branch has, and revert those that are no longer picked."""
        repository = self.source.repository
        credit = credit_at(self.picked, require_state(self.picked), repository, kept_changes(self.picked), self.tip)
        earlier = Subsets(repository, self.source.git, commits_of(self.picked, credit))
        standing = earlier.in_order(change.iter for change in credit.changes if not change.fate.is_gone)
        self.commits = {number: earlier.commits[number] for number in standing if number in numbers}
        merged = earlier.put_on(target, standing).present
        for number in reversed(standing):
            if number in numbers or number in merged:
                continue
            commit = earlier.commits[number]
            undone = undo(self.source.git, commit, self.source.tree_of(self.tip))
            if undone.conflicts:
                raise self._in_the_way(f"attempt {number} can't be reverted", undone.conflicts)
            message = f'Revert "{commit.subject}"\n\nIt is no longer picked.\n\nThis reverts commit {commit.id}.'
            self._commit(undone.tree, self._marked(message))

    def merge(self, target: str, name: str) -> None:
        if holds(self.source.repository, self.tip, target):
            return
        merged, conflicts = carry(self.source.git, target, self.tip)
        if conflicts:
            raise self._in_the_way("the target can't be merged", conflicts)
        self._commit(merged.tree, self._marked(f"Merge {name} into {self.picked.branch}"), target)

    def add(self, numbers: Sequence[int]) -> None:
        """One commit for each of these changes that the branch lacks, with the change's own message."""
        made = self.source.put_on(self.tip, set(numbers) - self.commits.keys())
        for number, paths in made.conflicts.items():
            raise self._in_the_way(f"attempt {number} can't be added", paths)
        for number, tree in made.trees.items():
            self._commit(tree, self.source.git("log", "-1", "--format=%B", self.source.commits[number].id))
            self.commits[number] = commits_named(self.source.repository, [self.tip])[0]

    def tree_without_changes(self, target: str) -> str:
        """The target's files, with any work that others have done on the branch."""
        repository = self.source.repository
        mends = mends_among(repository, commits_between(repository, target, self.tip), self.picked.branch)
        remover = MendRemover(repository, mends)
        tree = self.source.tree_of(self.tip)
        for commit in reversed(self.commits.values()):
            tree = remover.take_out(self.source.git, tree, after=commit)
            tree = undo(self.source.git, commit, tree).tree
        return remover.take_out(self.source.git, tree)

    def _marked(self, message: str) -> str:
        """With the trailer by which a push knows the commit for Pawl's, whoever is set as its author."""
        return f"{message}\n\nPawl-Experiment: {self.picked.name}"

    def _commit(self, tree: str, message: str, *other_parents: str) -> None:
        parents = [self.tip, *other_parents]
        self.tip = make_commit(self.source.repository, self.settings, tree, parents, message, self.warn)

    def _in_the_way(self, what: str, paths: list[str]) -> ConflictError:
        return ConflictError(
            f"{self.picked.branch} is pushed or has others' commits, so it is built on, and there {what}: "
            f"it conflicts in {join_truncated(paths)}. Resolve that on the branch, or delete the branch, on the "
            "remote too. Then pick again."
        )
