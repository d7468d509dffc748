"""Made-up scorers, judged by the real acceptance code."""

import random
from dataclasses import dataclass
from statistics import fmean, median

from runs.scoring.comparison import compare
from runs.scoring.noise import learn
from runs.scoring.proof import Finding, Rules, prove_gain

# Each gives the error of one run, from a random source and the number of runs before it.
SCORERS = {
    "gaussian": lambda rng, run: rng.gauss(0, 5),
    "outliers": lambda rng, run: rng.gauss(0, 3) + (rng.expovariate(1 / 15) if rng.random() < 1 / 20 else 0),
    "drift": lambda rng, run: rng.gauss(0, 5) + 0.05 * run,
}
AWKWARD_SCORERS = {
    "coarse": lambda rng, run: round(rng.gauss(0, 0.4)),
    "two speeds": lambda rng, run: rng.gauss(0, 1) + 40 * (rng.random() < 0.15),
    "lucky runs": lambda rng, run: rng.gauss(0, 3) - 50 * (rng.random() < 0.05),
    "stalls": lambda rng, run: rng.gauss(0, 3) + 1000 * (rng.random() < 0.05),
    "busy spells": lambda rng, run: rng.gauss(0, 1) + rng.uniform(0, 80) * (run % 200 >= 150),
}


class Experiment:
    """Lower is better, and the untouched code's true score is 100."""

    def __init__(self, error, rng, rules=Rules("min")):  # noqa: B008
        self._error, self._rng, self._rules = error, rng, rules
        self.runs, self.best = 0, 100
        self.noise = learn(self.sampler(100))

    def sampler(self, truth):
        def sample():
            self.runs += 1
            return truth + self._error(self._rng, self.runs - 1)

        return sample

    def attempt(self, gain=0):
        """Whether it was kept, and the scorer runs that it took."""
        before = self.runs
        result = prove_gain(self.sampler(self.best - gain), self.sampler(self.best), self.noise, self._rules)
        kept = result.finding is Finding.GAIN
        self.noise, self.best = (result.noise_if_kept, self.best - gain) if kept else (result.noise, self.best)
        return kept, self.runs - before

    def receipt(self):
        return compare(self.sampler(self.best), self.sampler(100), "min", exact=self.noise.is_exact)


@dataclass
class Simulation:
    error: object
    seed: int

    def _experiments(self, count, what):
        rng = random.Random(f"{self.seed} {what}")
        return (Experiment(self.error, rng) for _ in range(count))

    def no_gain(self, count):
        """The share of 100-attempt runs that keep anything, and the scorer runs per attempt."""
        runs = [[each.attempt() for _ in range(100)] for each in self._experiments(count, "none")]
        return fmean(any(kept for kept, _ in run) for run in runs), fmean(cost for run in runs for _, cost in run)

    def true_gain(self, gain, count, after=0):
        """The share that is kept, and the median of the scorer runs, when it follows `after` idle attempts."""
        results = []
        for experiment in self._experiments(count, gain):
            for _ in range(after):
                experiment.attempt()
            results.append(experiment.attempt(gain))
        return fmean(kept for kept, _ in results), median(cost for _, cost in results)

    def coverage(self, count):
        """The share of receipts whose interval holds the true gain, of runs that kept one of 5%, 10% and 15%."""
        covered = []
        for experiment in self._experiments(count, "receipt"):
            for gain in (5, 10, 15):
                experiment.attempt(gain)
            if experiment.best < 100:
                found = experiment.receipt().gain
                covered.append(found.low <= 100 - experiment.best <= found.high)
        return fmean(covered)
