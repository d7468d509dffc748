"""Measuring the baseline against the best afresh. It can go on beside a run: it has a lock and a file of its own."""

from collections.abc import Callable
from typing import BinaryIO

from runs.attempt.evaluator import CommitToCheck, RejectedError
from runs.attempt.sampling import hurry
from runs.errors import ConflictError, PawlError, explain
from runs.experiment.judging.samplers import open_samplers
from runs.experiment.records.folder import Folder
from runs.experiment.records.formatting import gain_words, interval_words
from runs.experiment.records.state import State
from runs.experiment.settings.config import load_config
from runs.files import documents, lock
from runs.files.documents import Document, Moment
from runs.files.text import printable
from runs.git.repository import Repository
from runs.process import descendants
from runs.process.shell import Shell
from runs.scoring.comparison import compare, pairs_to_see
from runs.scoring.estimates import Interval, middle
from runs.scoring.scores import with_unit


class Measurement(Document):
    """measurement.json."""

    measured_at: Moment
    base_commit: str
    best_commit: str
    scorer: str
    problem: str | None = None  # why there are no figures
    unit: str = ""
    baseline_score: float | None = None
    best_score: float | None = None
    baseline_samples: list[float] = []
    best_samples: list[float] = []
    gain: Interval | None = None
    share: Interval | None = None

    @property
    def holds(self) -> bool:
        return self.gain is not None and self.gain.low > 0

    @property
    def verdict(self) -> str:
        if self.problem:
            return f"The gain can't be checked: {self.problem}"
        if self.holds:
            return "The gain holds."
        is_unclear = self.gain is not None and self.gain.value > 0
        return "The gain is gone: the best " + ("can't be told from the baseline." if is_unclear else "is no better.")

    @property
    def headline(self) -> str:
        if self.share:
            return gain_words(self.share.value)
        return with_unit(f"{self.gain.value:.4g}", self.unit) if self.gain else ""

    @property
    def range_words(self) -> str:
        if self.share:
            return f"{self.share.low:.1%} to {self.share.high:.1%}"
        return with_unit(f"{self.gain.low:.4g} to {self.gain.high:.4g}", self.unit) if self.gain else ""

    @property
    def gain_words(self) -> str:
        amount = interval_words(self.gain, self.unit) if self.gain else ""
        share = f", or {self.share.value:.1%}" if self.share else ""
        return f"{amount}{share} (95% interval {self.range_words})"


def require_state(folder: Folder) -> State:
    if state := documents.load(folder.state, State):
        return state
    raise ConflictError(f"{folder.state}: {folder.name} has never run. Start it with `pawl run {folder.name}`.")


def commits_to_compare(folder: Folder, state: State) -> tuple[str, str]:
    """The branch as it is now, since that is what a person would merge."""
    return state.base_commit, Repository(folder.root).tip(folder.branch) or state.best_commit or state.base_commit


def take_lock(folder: Folder) -> BinaryIO:
    if held := lock.acquire(folder.measuring, patience=1):
        return held
    raise ConflictError(f"{folder.measuring}: {folder.name} is being measured already. Wait for that to end.")


def require_change(folder: Folder) -> tuple[str, str]:
    base, best = commits_to_compare(folder, require_state(folder))
    if base == best:
        raise ConflictError(f"{folder.name} has kept no change, so there is no gain to measure.")
    repository = Repository(folder.root)
    if lost := next((commit for commit in (base, best) if not repository.resolve(commit)), None):
        raise PawlError(f"{folder.state}: the commit {lost} is not in this repository. Fetch it, then try again.")
    return base, best


def measure(folder: Folder, must_stop: Callable[[], bool], warn: Callable[[str], None]) -> Measurement:
    """The caller holds the lock."""
    config = load_config(folder, warn)
    tag = f"{folder.tag}_MEASURE"
    base, best = require_change(folder)
    found = Measurement(
        measured_at=documents.now(), base_commit=base, best_commit=best, scorer=config.objective.fingerprint
    )
    descendants.end(lambda: descendants.tagged(tag))
    state = require_state(folder)
    objective = config.objective
    claimed = (state.best_score or 0) - (state.baseline_score or 0)
    fewest = pairs_to_see(claimed, state.noise or 0, objective.max_samples)
    shell = Shell(tag, must_stop)
    logs = folder.path / "measurement"
    try:
        with (
            open_samplers(folder, Repository(folder.root), config, shell, warn) as samplers,
            samplers.batch(),
            samplers.alone(),
        ):
            new = samplers.sampler(CommitToCheck(best, logs / "best"))
            old = samplers.sampler(CommitToCheck(base, logs / "baseline", has_passed=True))
            result = compare(new, old, objective.direction, exact=not state.noise, fewest=fewest, hurried=hurry())
    except RejectedError as error:
        found.problem = printable(f"the {'best' if error.commit == best else 'baseline'} can't be scored: {error}")
    except (PawlError, OSError) as error:
        found.problem = printable(explain(error))
    else:
        found.unit = samplers.scale.label
        found.best_samples = result.new
        found.best_score = middle(result.new)
        found.baseline_samples = result.old
        found.baseline_score = middle(result.old)
        found.gain = result.gain
        found.share = result.share
    finally:
        shell.end_lingering()
    documents.save(folder.measurement, found)
    return found
