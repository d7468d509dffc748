"""Ablations of a simulated branch, whose score is a function of the changes that it has."""

import random

from runs.scoring.ablation import PairLimits, ablate, weigh
from runs.scoring.comparison import compare


def adding(gains):
    """A score of 100, from which each change takes its gain."""
    return lambda kept: 100 - sum(gains[number - 1] for number in kept)


def simulate(count, score, *, noise=0.0, seed=0, works=lambda kept: True, limits=None, hurried=lambda: False):
    """The findings for the changes 1 to `count`. `noise` is a share of the score, and 1 run in 30 is an outlier."""
    rng = random.Random(seed)
    limits = limits or PairLimits(exact=not noise, fewest=3, most=160)

    def sampler(kept):
        assert works(kept)
        return lambda: score(kept) * (1 + rng.gauss(0, noise) + (10 * noise if rng.random() < 1 / 30 else 0))

    def compared(more, fewer):
        return weigh(sampler(more), sampler(fewer), "min", whole.gain.value, limits, hurried)

    numbers = range(1, count + 1)
    sides = sampler(frozenset(numbers)), sampler(frozenset())
    whole = compare(*sides, "min", exact=limits.exact, fewest=limits.fewest, hurried=hurried)
    return ablate(numbers, whole, works, compared)
