"""A made-up target, watched by the real decision code. Lower is better, and the code without the work scores 100."""

import math
from contextlib import contextmanager

from runs.attempt.evaluator import RejectedError
from runs.experiment.watching.bisecting import Bisection
from runs.scoring.losses import Effort, check_gain
from runs.scoring.settings import ProofSettings

EFFORT = Effort("min", ProofSettings().max_samples)

# Each gives the factor by which one run is off, from a random source and the number of runs before it.
NOISES = {
    "3% noise": lambda rng, run: 1 + rng.gauss(0, 0.03),
    "drift": lambda rng, run: (1 + rng.gauss(0, 0.03)) * (1 + 0.2 * math.sin(run / 50)),
    "heavy tails": lambda rng, run: 1 + 0.03 * rng.gauss(0, 1) / math.sqrt(rng.gammavariate(1.5, 2) / 3),  # t, 3 df
    "delays": lambda rng, run: 1 + rng.gauss(0, 0.03) + (rng.expovariate(1 / 0.15) if rng.random() < 0.05 else 0),
}


def exact(rng, run):
    return 1


def one_loss(merged, lost, at, length=30):
    """The true scores of a history in which the commit `at` takes the score from `merged` to `lost`."""
    return [merged] * at + [lost] * (length + 1 - at)


class MadeUpTarget:
    """`scores` are the true ones of the merge and of each commit after it. None is for one that can't be scored."""

    def __init__(self, scores, noise=exact, rng=None):
        self.scores = scores
        self.runs = 0
        self._noise = noise
        self._rng = rng
        self._runs_before = rng.randrange(10_000) if rng else 0

    def check(self, effort=EFFORT, *, was_lost=False):
        today = self._sampler(self.scores[-1])
        return check_gain(self._sampler(100), self._sampler(self.scores[0]), today, effort, was_lost=was_lost)

    def suspect(self, last_good=""):
        """None if no loss is seen. A commit's id is its place in `scores`."""
        check = self.check()
        if not check.is_lost:
            return None
        commits = [str(place) for place in range(len(self.scores))]
        return Bisection(self._open_pair, check.line, EFFORT).find(commits[0], commits[1:], last_good)

    @contextmanager
    def _open_pair(self, *commits):
        yield [self._sampler(self.scores[int(commit)], commit) for commit in commits]

    def _sampler(self, truth, commit=""):
        def sample():
            if truth is None:
                raise RejectedError(commit, "scorer", "it is broken")
            self.runs += 1
            return truth * self._noise(self._rng, self._runs_before + self.runs)

        return sample
