"""Finding where an experiment's work reached the target. It goes by content, as the receipt's credit does."""

from runs.experiment.records.folder import Folder
from runs.experiment.records.state import State
from runs.experiment.results.credit import Credit, Fate, credit_at, kept_changes
from runs.experiment.watching.watch_file import Arrival, Watch
from runs.git.history import commits_named, mainline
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

    def arrival(self, tip: str, earlier: Watch | None = None) -> Arrival | None:
        """None if no change has reached `tip`.

        It goes on from what an `earlier` watch of the same history found, since git throws away the commits of a
        squashed branch after some weeks.
        """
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

    def _follow(self, since: str, tip: str, found: Arrival | None) -> Arrival | None:
        """Move the arrival to each commit that brings a change for the first time."""
        for commit in mainline(self._repository, since, tip, self._paths()):
            known = found.attempts if found else {}
            if all(known.get(change.iter) is Fate.STANDS for change in self._changes):
                break
            credit = self._credit(commit)
            if new := {each.iter: each.fate for each in credit.changes if _is_news(each.fate, known.get(each.iter))}:
                first = found.first if found else commit
                arrived = self._with_updates(commit, tip)
                if arrived != commit:
                    credit = self._credit(arrived)
                is_separable = credit.has_change and all(each.fate is not Fate.INSEPARABLE for each in credit.changes)
                baseline = credit.without if is_separable else self._parent(first)
                found = Arrival(first=first, commit=arrived, baseline=baseline, attempts=known | new)
        return found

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
        branch = self._repository.tip(self._folder.branch)
        commit = branch and squashed_in(self._repository, branch, tip)
        if not (branch and commit):
            return None
        attempts = {each.iter: Fate.INSEPARABLE for each in self._credit(branch).changes if not each.fate.is_gone}
        if not attempts:
            return None
        return Arrival(first=commit, commit=commit, baseline=self._parent(commit), attempts=attempts)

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
        return credit_at(self._folder, self._state, self._repository, self._changes, commit)

    def _parent(self, commit: str) -> str:
        return self._repository.resolve(f"{commit}^") or commit


def _is_news(fate: Fate, known: Fate | None) -> bool:
    """Whether a change is there for the first time, or whole for the first time."""
    return not fate.is_gone and (known is None or (fate is Fate.STANDS and known is not Fate.STANDS))
