"""Gating and comparing commits that hold some of an experiment's changes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

from runs.attempt.evaluator import CommitToCheck, RejectedError
from runs.attempt.sampling import hurry
from runs.errors import PawlError
from runs.experiment.judging.samplers import Samplers, open_samplers
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import State
from runs.experiment.results.credit import Credit
from runs.experiment.results.measurement import pairs_to_measure, take_figures
from runs.experiment.results.measurement_file import Measurement
from runs.experiment.results.recorded_gain import recorded_gain
from runs.experiment.settings.config import Config
from runs.files import documents
from runs.files.remove import remove
from runs.git.repository import Repository
from runs.process import descendants
from runs.process.shell import Shell
from runs.scoring.ablation import PairLimits, weigh
from runs.scoring.comparison import Comparison, compare
from runs.scoring.guarding import GuardReading
from runs.scoring.noise import Sampler


class SetChecks:
    """Runs the experiment's gate, scorer and guards. Their output goes to a folder for each commit."""

    def __init__(self, folder: Folder, config: Config, samplers: Samplers, limits: PairLimits) -> None:
        self.samplers = samplers
        self.logs = folder.path / "picking"
        self._objective = config.objective
        self._limits = limits
        self._faults: dict[str, RejectedError | None] = {}

    def fault(self, commit: str) -> RejectedError | None:
        """How the commit fails its setup, its gate or its scorer, if it does."""
        if commit not in self._faults:
            fault = self._try(commit)
            self._faults[commit] = self._try(commit) if fault and fault.by == "scorer" else fault
        return self._faults[commit]

    def compare(self, new: str, old: str) -> Comparison:
        """Measure as the receipt does."""
        limits = self._limits
        method = partial(compare, direction=self._objective.direction, exact=limits.exact, fewest=limits.fewest)
        return self._side_by_side(new, old, lambda *sides: method(*sides, hurried=hurry()))

    def weigh(self, new: str, old: str, whole: float) -> Comparison:
        """Measure for as long as it takes to tell what the difference is worth beside the gain `whole`."""
        method = partial(weigh, direction=self._objective.direction, whole=whole, limits=self._limits)
        return self._side_by_side(new, old, lambda *sides: method(*sides, hurried=hurry()))

    def as_measurement(self, new: str, old: str, result: Comparison) -> Measurement:
        scorer = self._objective.fingerprint
        found = Measurement(measured_at=documents.now(), base_commit=old, best_commit=new, scorer=scorer)
        take_figures(found, result, self.samplers.scale.label, self._objective.direction)
        return found

    def guards(self, new: str, old: str) -> list[GuardReading]:
        with self.samplers.batch(), _explained():
            return self.samplers.others.read_guards(self._entry(new), old)

    def _try(self, commit: str) -> RejectedError | None:
        with self.samplers.batch():
            try:
                self.samplers.sampler(self._entry(commit, has_passed=False))()
            except RejectedError as error:
                return error
        return None

    def _side_by_side(self, new: str, old: str, method: Callable[[Sampler, Sampler], Comparison]) -> Comparison:
        with self.samplers.batch(best=new), self.samplers.alone(), _explained():
            return method(self.samplers.sampler(self._entry(new)), self.samplers.sampler(self._entry(old)))

    def _entry(self, commit: str, *, has_passed: bool = True) -> CommitToCheck:
        return CommitToCheck(commit, self.logs / commit[:10], has_passed)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except RejectedError as error:
        raise PawlError(f"The commit {error.commit[:10]} can't be scored: {error}") from None


@contextmanager
def open_checks(
    folder: Folder,
    config: Config,
    state: State,
    credit: Credit,
    must_stop: Callable[[], bool],
    warn: Callable[[str], None],
) -> Iterator[SetChecks]:
    """The caller holds the measurement's lock."""
    tag = f"{folder.tag}_MEASURE"
    descendants.end(lambda: descendants.tagged(tag))
    most = config.objective.max_samples
    fewest = pairs_to_measure(recorded_gain(folder, state, credit), state.noise or 0, most)
    shell = Shell(tag, must_stop)
    try:
        with open_samplers(folder, Repository(folder.root), config, shell, warn) as samplers:
            checks = SetChecks(folder, config, samplers, PairLimits(exact=not state.noise, fewest=fewest, most=most))
            remove(checks.logs)
            yield checks
    finally:
        shell.end_lingering()
