"""What `accept = "proven"` keeps, for made-up scorers whose truth is known. $SEED picks other draws."""

import os

from tests.support.simulation import AWKWARD_SCORERS, SCORERS, Simulation

SEED = int(os.environ.get("SEED", "1"))


def figures(name, simulation, runs, gains):
    """Each figure is one to keep low: its words, its value and its limit."""
    false_keeps, cost = simulation.no_gain(runs)
    yield f"{name}: % of {runs:,} 100-attempt runs with no true gain that keep anything", 100 * false_keeps, 5
    yield f"{name}: scorer runs per attempt in those", cost, 10
    for gain, limit in ((10, 20), (15, 5)):
        yield (
            f"{name}: % of true gains of {gain}% that are lost",
            100 * (1 - simulation.true_gain(gain, gains)[0]),
            limit,
        )
    yield f"{name}: median scorer runs for a gain of 50%", simulation.true_gain(50, gains)[1], 8
    yield f"{name}: % of receipts whose interval misses the true gain", 100 * (1 - simulation.coverage(gains)), 7


def simulated():
    for name, error in SCORERS.items():
        yield from figures(name, Simulation(error, SEED), runs=1000, gains=3000)


def awkward():
    for name, error in AWKWARD_SCORERS.items():
        false_keeps, _ = Simulation(error, SEED).no_gain(400)
        yield f"{name}: % of 400 100-attempt runs with no true gain that keep anything", 100 * false_keeps, 5
