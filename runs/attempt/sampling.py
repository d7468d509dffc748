"""Running a scorer again and again, as the statistics in runs/scoring/ ask for it."""

import time
from collections.abc import Callable
from itertools import count

from runs.attempt.evaluator import CommitToCheck, Evaluator, RejectedError, Scorer
from runs.scoring.noise import Sampler

_HURRY_AFTER = 120.0
_RUNS_TO_KNOW = 24


def sampler_of(evaluator: Evaluator, entry: CommitToCheck, scorer: Scorer) -> Sampler:
    """A function that runs the scorer once on the commit, within a batch.

    A failed run is repeated once on code that is known to work, so that a flake doesn't cost a candidate its chance.
    """
    runs = count()

    def sample() -> float:
        is_known = next(runs) >= _RUNS_TO_KNOW or entry.has_passed
        try:
            return evaluator.score(entry, scorer)
        except RejectedError:
            if not is_known:
                raise
            return evaluator.score(entry, scorer)

    return sample


def hurry(after: float = _HURRY_AFTER) -> Callable[[], bool]:
    """Says when a measurement that starts now has taken long enough to settle for fewer runs."""
    at = time.monotonic() + after
    return lambda: time.monotonic() > at
