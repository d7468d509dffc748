"""Measuring the baseline against the best afresh. It can go on beside a run: it has a lock and a file of its own."""

import math
from collections.abc import Callable
from typing import BinaryIO

from runs.attempt.evaluator import CommitToCheck, RejectedError
from runs.attempt.sampling import hurry
from runs.errors import ConflictError, PawlError, explain
from runs.experiment.judging.samplers import open_samplers
from runs.experiment.records import inquiry_costs
from runs.experiment.records.folder import Folder
from runs.experiment.records.state import State
from runs.experiment.results.credit import Credit, find_credit
from runs.experiment.results.credit_text import credit_notes, why_no_change
from runs.experiment.results.measurement_file import Measurement, config_hash
from runs.experiment.results.recorded_gain import RecordedGain, recorded_gain
from runs.experiment.settings.config import load_config
from runs.files import documents, lock
from runs.files.text import printable
from runs.git.repository import Repository
from runs.process import descendants
from runs.process.shell import Shell
from runs.scoring.comparison import Comparison, compare, pairs_to_see
from runs.scoring.estimates import trimmed_mean
from runs.scoring.proof import MAX_SAMPLES
from runs.scoring.scores import Direction

_LEFT_WHEN_MEASURED_AFRESH = 0.75  # of a recorded gain: the runs that chose a winner flatter it


class NothingStandsError(ConflictError):
    """Changes were kept, but none can be credited on the branch as it is now."""


def require_state(folder: Folder) -> State:
    if state := documents.load(folder.state, State):
        inquiry_costs.add_to(state, folder)
        return state
    raise ConflictError(f"{folder.state}: {folder.name} has never run. Start it with `pawl run {folder.name}`.")


def commits_to_compare(folder: Folder, state: State) -> tuple[str, str]:
    """The branch without Pawl's changes, and the branch as it is now, since that is what a person would merge."""
    credit = find_credit(folder, state)
    return credit.without, credit.tip


def take_lock(folder: Folder) -> BinaryIO:
    if held := lock.acquire(folder.measuring, patience=1):
        return held
    raise ConflictError(f"{folder.measuring}: {folder.name} is being measured already. Wait for that to end.")


def require_change(folder: Folder) -> tuple[str, str]:
    """The commits to compare. It raises if they don't differ."""
    credit = require_credit(folder, require_state(folder))
    return credit.without, credit.tip


def pairs_to_measure(claim: RecordedGain, noise: float, max_samples: int) -> int:
    """Enough pairs to show the claimed gain, but no more than twice as many as it took to prove any part of it."""
    size = claim.total.gain.value * _LEFT_WHEN_MEASURED_AFRESH if claim.total else noise
    longest_proof = max((len(record.samples) for record, _ in claim.steps), default=0)
    return pairs_to_see(size, noise, min(max(longest_proof, MAX_SAMPLES), max_samples))


def require_base(folder: Folder, state: State, repository: Repository) -> None:
    if not repository.resolve(state.base_commit):
        raise PawlError(
            f"{folder.state}: the commit {state.base_commit} is not in this repository. Fetch it, then try again."
        )


def require_credit(folder: Folder, state: State) -> Credit:
    require_base(folder, state, Repository(folder.root))
    credit = find_credit(folder, state)
    if not credit.changes:
        raise ConflictError(f"{folder.name} has kept no change, so there is no gain to measure.")
    if not credit.has_change:
        raise NothingStandsError(" ".join([why_no_change(credit), *credit_notes(credit, folder.branch)]))
    return credit


def measure(folder: Folder, must_stop: Callable[[], bool], warn: Callable[[str], None]) -> Measurement:
    """The caller holds the lock."""
    hashed = config_hash(folder)  # first, so that an edit in between makes it differ
    config = load_config(folder, warn)
    objective = config.objective
    tag = f"{folder.tag}_MEASURE"
    state = require_state(folder)
    credit = require_credit(folder, state)
    base, best = credit.without, credit.tip
    found = Measurement(measured_at=documents.now(), base_commit=base, best_commit=best, scorer=objective.fingerprint)
    found.config_hash = hashed
    descendants.end(lambda: descendants.tagged(tag))
    fewest = pairs_to_measure(recorded_gain(folder, state, credit), state.noise or 0, objective.max_samples)
    shell = Shell(tag, must_stop)
    logs = folder.path / "measurement"
    try:
        with (
            open_samplers(folder, Repository(folder.root), config, shell, warn) as samplers,
            samplers.batch(),
            samplers.alone(),
        ):
            new = samplers.sampler(CommitToCheck(best, logs / "best"))
            old = samplers.sampler(CommitToCheck(base, logs / "baseline", has_passed=not credit.has_others_work))
            result = compare(new, old, objective.direction, exact=not state.noise, fewest=fewest, hurried=hurry())
    except RejectedError as error:
        found.problem = printable(f"the {'best' if error.commit == best else 'baseline'} can't be scored: {error}")
    except (PawlError, OSError) as error:
        found.problem = printable(explain(error))
    else:
        take_figures(found, result, samplers.scale.label, objective.direction)
    finally:
        shell.end_lingering()
    documents.save(folder.measurement, found)
    return found


def take_figures(found: Measurement, result: Comparison, unit: str, direction: Direction) -> None:
    """Fill a measurement in with what its runs gave."""
    found.unit = unit
    found.direction = direction
    found.best_samples = result.new
    found.best_score = _typical(result.new)
    found.baseline_samples = result.old
    found.baseline_score = _typical(result.old)
    found.gain = result.gain
    found.share = result.share


def _typical(scores: list[float]) -> float:
    """A trimmed mean, as the gain is, which then can't exceed the baseline. Noise bears out few of its digits."""
    found = trimmed_mean(scores)
    reach = found.high - found.value
    return round(found.value, 2 - math.floor(math.log10(reach))) if 0 < reach < math.inf else found.value
