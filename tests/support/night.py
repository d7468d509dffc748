"""A night of made-up attempts whose effects are known, judged by the real rule with its defaults."""

import math
import random
from dataclasses import dataclass
from statistics import fmean

from runs.scoring.near_misses import NearMisses, SetResult
from runs.scoring.noise import learn
from runs.scoring.proof import Finding, decide_patiently, prove_gain
from runs.scoring.screening import screen
from runs.scoring.settings import ProofSettings

AGENT_SECONDS = 300  # and a run of the scorer takes one


def mixture(idle, losing, loss, gain):
    """Draws an attempt's gain, in the log of the score."""

    def effect(rng):
        kind = rng.random()
        return 0 if kind < idle else -loss(rng) if kind < idle + losing else gain(rng)

    return effect


def exponential(mean):
    return lambda rng: rng.expovariate(1 / mean)


YARDSTICK = mixture(0.35, 0.35, exponential(0.03), exponential(0.02))


def relative(deviation):
    """A scorer whose Gaussian noise is a share of the score."""
    return lambda truth, rng, run: truth * (1 + rng.gauss(0, deviation))


def absolute(error):
    """One of the scorers of simulation.py."""
    return lambda truth, rng, run: truth + error(rng, run)


class Night:
    """Lower is better, and the untouched code's true score is 100."""

    def __init__(self, scorer, rng, settings=None):
        self._scorer, self._rng, self._settings = scorer, rng, settings or ProofSettings()
        self.runs = 0
        self.effects, self.kept = {}, []
        self._near_misses = NearMisses()
        self._noise = learn(self._sampler([]))

    def run(self, effects):
        for effect in effects:
            self.attempt(effect)
            self._combine(is_last=False)
        self._combine(is_last=True)
        return self

    def attempt(self, effect):
        """What was found, and the scorer runs that it took."""
        before, number = self.runs, len(self.effects) + 1
        self.effects[number] = effect
        proof = self._compare([number], self._rules(), screen)
        if proof.finding is Finding.PROMISING:
            self._near_misses.hold(number, proof.gain)
        return proof.finding, self.runs - before

    def _combine(self, is_last):
        pool = self._near_misses
        while (numbers := pool.next_set()) and (is_last or pool.is_due(numbers, self._noise, self._rules())):
            proof = self._compare(numbers, pool.rules_for(len(numbers), self._rules()), decide_patiently)
            is_kept = proof.finding is Finding.GAIN
            pool.settle(numbers, SetResult.KEPT if is_kept else SetResult.short_of_proof(proof.gain))

    def _rules(self):
        return self._settings.rules_against(self._noise.score, "min", AGENT_SECONDS).at_pace(2)

    def _compare(self, numbers, rules, decider):
        new, old = self._sampler(numbers), self._sampler([])
        proof = prove_gain(new, old, self._noise, rules, decider=decider, clock=lambda: self.runs)
        self._noise = proof.noise
        if proof.finding is Finding.GAIN:
            self._noise = proof.noise_if_kept
            self.kept += numbers
        return proof

    def _sampler(self, numbers):
        truth = 100 * math.exp(-sum(self.effects[number] for number in (*self.kept, *numbers)))

        def sample():
            self.runs += 1
            return self._scorer(truth, self._rng, self.runs - 1)

        return sample


@dataclass
class Tally:
    """The figures of some nights."""

    nights: list

    @classmethod
    def of(cls, count, effect, scorer, seed=1, settings=None):
        rngs = (random.Random(f"{seed} {night}") for night in range(count))
        return cls([Night(scorer, rng, settings).run([effect(rng) for _ in range(100)]) for rng in rngs])

    @property
    def harvest(self):
        """The net gain on the branch, as a share of all the gains that were offered."""
        offered = sum(max(effect, 0) for night in self.nights for effect in night.effects.values())
        return sum(self._kept) / offered

    @property
    def runs(self):
        """The scorer's runs for an attempt, with those of the baseline and the combinations."""
        return fmean(night.runs / len(night.effects) for night in self.nights)

    @property
    def useless(self):
        """The share of the kept changes that gain nothing."""
        return fmean(effect <= 0 for effect in self._kept) if self._kept else 0

    @property
    def keeping(self):
        """The share of the nights that keep anything."""
        return fmean(bool(night.kept) for night in self.nights)

    @property
    def words(self):
        return f"harvest {self.harvest:.1%} at {self.runs:.0f} runs; {self.useless:.1%} of the kept gain nothing"

    @property
    def _kept(self):
        return [night.effects[number] for night in self.nights for number in night.kept]
