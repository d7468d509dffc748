"""Running a scorer again and again, as the statistics in runs/scoring/ ask for it."""

import time
from collections.abc import Callable

from runs.attempt.evaluator import CommitToCheck, Evaluator, RejectedError, Scorer
from runs.scoring.noise import Sampler

_HURRY_AFTER = 120.0


def sampler_of(evaluator: Evaluator, entry: CommitToCheck, scorer: Scorer) -> Sampler:
    """A function that runs the scorer once on the commit, within a batch."""

    def sample() -> float:
        try:
            return evaluator.score(entry, scorer)
        except RejectedError:
            if not entry.has_passed:
                raise
            return evaluator.score(entry, scorer)  # a flake on known code shouldn't cost a candidate its chance

    return sample


def hurry() -> Callable[[], bool]:
    """Says when a measurement that starts now has taken long enough to settle for fewer runs."""
    at = time.monotonic() + _HURRY_AFTER
    return lambda: time.monotonic() > at
