"""Finding where an experiment's work reached the target. It goes by content, as the receipt's credit does."""

from collections.abc import Collection

from runs.experiment.records.folder import Folder
from runs.experiment.records.picked import picked_folder, read_pick_from
from runs.experiment.records.state import State
from runs.experiment.results.credit import Credit, Fate, credit_at, kept_changes, mends_up_to
from runs.experiment.watching.watch_file import Arrival, Watch
from runs.git.divergence import holds
from runs.git.history import Commit, commits_named, mainline
from runs.git.merge import between
from runs.git.merged import squashed_in
from runs.git.repository import Repository


class MergedWork:
    """An experiment's kept changes, as the target's history has them."""

    def __init__(self, folder: Folder, state: State, repository: Repository) -> None:
        self._folder = folder
        self._state = state
        self._repository = repository
        self._changes = kept_changes(folder)
        self._commits = commits_named(repository, (change.commit or "" for change in self._changes))
        self._folders = [folder]  # whose branches may have taken the changes to the target
        while read_pick_from(self._folders[-1]):
            self._folders.append(picked_folder(self._folders[-1]))
        self._mends: list[Commit] = []

    def arrival(self, tip: str, earlier: Watch | None = None) -> Arrival | None:
        """None if no change has reached `tip`.

        It goes on from what an `earlier` watch of the same history found, since git throws away the commits of a
        squashed branch after some weeks.
        """
        self._mends = self._find_mends(tip)
        if earlier and earlier.arrival:
            found = self._follow(earlier.commit, tip, earlier.arrival)
        else:
            found = self._follow(self._start(), tip, None) or self._as_a_whole(tip)
        if found and not self._repository.resolve(found.baseline):
            return found.model_copy(update={"baseline": self._parent(found.first)})
        return found

    def undone(self, arrival: Arrival, tip: str) -> list[int]:
        """The attempts whose changes came whole, and have since been reverted or overwritten."""
        if not self._has_all_commits():
            return []
        changes = self._credit(tip).changes
        return [each.iter for each in changes if each.fate.is_gone and arrival.attempts.get(each.iter) is Fate.STANDS]

    def _find_mends(self, tip: str) -> list[Commit]:
        """Those on each branch, since a squash leaves none of them on the target; or else those on the target."""
        mends = []
        for folder in reversed(self._folders):
            mends += mends_up_to(folder, self._state, self._repository, self._repository.tip(folder.branch) or tip)
        return mends

    def _follow(self, since: str, tip: str, found: Arrival | None) -> Arrival | None:
        """Move the arrival to each commit that brings a change for the first time."""
        for commit in mainline(self._repository, since, tip, self._paths()):
            known = found.attempts if found else {}
            if all(known.get(change.iter) is Fate.STANDS for change in self._changes):
                break
            credit = self._credit(commit)
            if new := {each.iter: each.fate for each in credit.changes if _is_news(each.fate, known.get(each.iter))}:
                if brought_by := self._brought_earlier(new, since, commit):
                    found = self._with_edited(found or self._as_a_whole(brought_by), brought_by, new)
                    continue
                first = found.first if found else commit
                arrived = self._with_updates(commit, tip)
                if arrived != commit:
                    credit = self._credit(arrived)
                is_separable = credit.has_change and all(each.fate is not Fate.INSEPARABLE for each in credit.changes)
                baseline = credit.without if is_separable else self._parent(first)
                found = Arrival(first=first, commit=arrived, baseline=baseline, attempts=known | new)
        return found

    def _brought_earlier(self, numbers: Collection[int], since: str, commit: str) -> str | None:
        """The commit that really brought changes which `commit` has only laid bare, by removing edits to them."""
        names = {change.commit for change in self._changes if change.iter in numbers}
        lines = {line for each in self._commits if each.id in names for line in self._changed_lines(each.id)}
        if lines & self._changed_lines(commit):
            return None
        earlier = mainline(self._repository, since, self._parent(commit), self._paths())
        return next((each for each in reversed(earlier) if lines & self._changed_lines(each)), None)

    def _changed_lines(self, commit: str) -> set[str]:
        """Each with its sign."""
        marks = ("--output-indicator-new=>", "--output-indicator-old=<")
        diff = self._repository.git("diff-tree", "-U0", *marks, self._parent(commit), commit)
        return {line for line in diff.split("\n") if line.startswith(("<", ">")) and line[1:].strip()}

    def _with_edited(self, found: Arrival | None, commit: str, numbers: Collection[int]) -> Arrival:
        """The arrival, with changes that came in `commit` with their lines edited."""
        first = found.first if found and holds(self._repository, commit, found.first) else commit
        last = found.commit if found and holds(self._repository, found.commit, commit) else commit
        attempts = (found.attempts if found else {}) | dict.fromkeys(numbers, Fate.INSEPARABLE)
        return Arrival(first=first, commit=last, baseline=self._parent(first), attempts=attempts)

    def _with_updates(self, commit: str, tip: str) -> str:
        """The last of the updates that follow a change on the experiment's branch, or else the change.

        After a fast-forward they are on the target's own line, but what they bring was there before the work.
        """
        repository = self._repository
        branch = repository.tip(self._folder.branch) or repository.resolve(self._state.best_commit or commit)
        on_branch = mainline(repository, commit, branch) if branch else []
        for own, later in zip(on_branch, mainline(repository, commit, tip), strict=False):
            brought = repository.resolve(f"{own}^2")
            if own != later or not brought or not mainline(repository, brought, commit):
                break
            commit = own
        return commit

    def _as_a_whole(self, tip: str) -> Arrival | None:
        """For a branch that was squashed after people had edited Pawl's lines on it."""
        for folder in self._folders:
            branch = self._repository.tip(folder.branch)
            commit = branch and squashed_in(self._repository, branch, tip)
            if not (branch and commit):
                continue
            if numbers := [each.iter for each in self._credit(branch).changes if not each.fate.is_gone]:
                return self._with_edited(None, commit, numbers)
        return None

    def _start(self) -> str:
        """A commit from before any of the work."""
        first = next((commit for commit in self._commits if commit.id == self._changes[0].commit), None)
        return first.parent if first else self._state.base_commit

    def _paths(self) -> set[str]:
        """Those that the changes touch. Empty if that isn't known of each."""
        if not self._has_all_commits():
            return set()
        git = self._repository.git
        return {path for commit in self._commits for path in between(git, commit.parent, commit.id).paths}

    def _has_all_commits(self) -> bool:
        return len(self._commits) == len(self._changes)

    def _credit(self, commit: str) -> Credit:
        return credit_at(self._folder, self._state, self._repository, self._changes, commit, self._mends)

    def _parent(self, commit: str) -> str:
        return self._repository.resolve(f"{commit}^") or commit


def _is_news(fate: Fate, known: Fate | None) -> bool:
    """Whether a change is there for the first time, or whole for the first time."""
    return not fate.is_gone and (known is None or (fate is Fate.STANDS and known is Fate.PARTLY))
