"""What a run knows of its earlier attempts, and where the next ones start."""

from dataclasses import dataclass

from runs.errors import ConflictError
from runs.experiment.records import errands
from runs.experiment.records.errands import ErrandKind
from runs.experiment.records.state import Outcome, Record
from runs.experiment.records.writer import RunWriter
from runs.experiment.results.credit import find_credit
from runs.experiment.running.digest import Digest
from runs.experiment.running.earlier_changes import NothingNewError, UnusableError, open_earlier_changes
from runs.experiment.running.held import HeldAttempts
from runs.experiment.running.tree import SearchTree
from runs.experiment.settings.preflight import RunContext
from runs.files import journal


@dataclass(frozen=True)
class Parent:
    """An earlier attempt that the next one builds on."""

    record: Record
    commit: str  # its change, on top of the best


class Search:
    """It follows from the journal, and takes in each new record."""

    def __init__(self, context: RunContext, writer: RunWriter) -> None:
        self.tip = context.tip
        self._context = context
        self._writer = writer
        scorer_hash = context.config.objective.fingerprint
        self.held = HeldAttempts(scorer_hash)
        self.digest = Digest()
        self._tree = SearchTree(scorer_hash)
        for record, _ in journal.read(context.folder.journal, Record):
            self._remember(record)
        self._review_held()
        self.undone = self._find_undone()  # a branch that others have moved gets a new Search

    def take(self, record: Record) -> None:
        """Take in a record that has just been written."""
        self.tip = record.commit or self.tip
        self._remember(record)
        if record.commit or record.includes or record.is_promising:
            self._review_held()
        if record.parent_iter and record.counts:
            errands.done(self._context.folder, ErrandKind.BUILD_ON, record.parent_iter)

    def asked_for(self, kind: ErrandKind) -> list[Record]:
        """The attempts that people have asked this of. An errand that can no longer be done goes, with a warning."""
        folder = self._context.folder
        records = []
        for number in errands.asked(folder, kind):
            try:
                records.append(errands.require_possible(folder, kind, number))
            except ConflictError as error:
                self._writer.warn(str(error))
                errands.done(folder, kind, number)
        return records

    def parents(self, lanes: int) -> list[Parent | None]:
        """One for each lane; None starts from the best. People's choices come first; the tree has half the lanes."""
        chosen = [self._chosen_parent(record) for record in self.asked_for(ErrandKind.BUILD_ON)[:lanes]]
        parents = [parent for parent in chosen if parent]
        if self._context.config.iteration.search == "tree":
            for record in self._tree.parents(lanes):
                if len(parents) >= max(lanes // 2, 1):
                    break
                if parent := self._promising_parent(record):
                    parents.append(parent)
        return [*parents, *[None] * (lanes - len(parents))]

    def _find_undone(self) -> list[int]:
        """The attempts that were kept, and that a person has since taken off the branch."""
        if not self._writer.state.iterations_completed:
            return []
        changes = find_credit(self._context.folder, self._writer.state).changes
        undone = [change.iter for change in changes if change.fate.is_gone]
        for number in undone:
            self.digest.correct(number, "kept, and then taken off the branch by a person")
        return undone

    def _review_held(self) -> None:
        """Stop holding each attempt whose change can't be made on today's best, and show which are left."""
        for number, record in list(self.held.records.items()):
            try:
                with open_earlier_changes(self._context) as earlier:
                    earlier.on_top_of(record, self.tip)
            except UnusableError as error:
                self.held.drop(number)
                self.digest.correct(number, f"it looked like a gain, but {error}")
                if number in self._writer.state.held:
                    self._writer.note(f"Attempt {number} is no longer held: it {error}.")
        self._writer.hold(sorted(self.held.records))

    def _chosen_parent(self, record: Record) -> Parent | None:
        if record.outcome is Outcome.MERGED:
            return Parent(record, self.tip)
        try:
            return self._parent(record, wins_conflicts=True)
        except NothingNewError:
            return Parent(record, self.tip)
        except UnusableError as error:
            self._writer.warn(f"Nothing can be built on attempt {record.iter}: it {error}.")
            errands.done(self._context.folder, ErrandKind.BUILD_ON, record.iter)
            return None

    def _promising_parent(self, record: Record) -> Parent | None:
        try:
            return self._parent(record, wins_conflicts=False)
        except UnusableError:
            self._tree.forget(record.iter)
            return None

    def _parent(self, record: Record, *, wins_conflicts: bool) -> Parent:
        with open_earlier_changes(self._context) as earlier:
            change = earlier.on_top_of(record, self.tip, wins_conflicts=wins_conflicts)
            return Parent(record, change.commit(earlier.git, f"Iteration {record.iter}, which was not kept\n"))

    def _remember(self, record: Record) -> None:
        self.held.take(record)
        self.digest.take(record)
        self._tree.take(record)
