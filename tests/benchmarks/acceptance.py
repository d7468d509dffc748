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
    return _tally(
        figure for name, error in SCORERS.items() for figure in figures(name, Simulation(error, SEED), 1000, 3000)
    )


def awkward():
    words = "% of 400 100-attempt runs with no true gain that keep anything"
    return _tally(
        (f"{name}: {words}", 100 * Simulation(error, SEED).no_gain(400)[0], 5)
        for name, error in AWKWARD_SCORERS.items()
    )


def _tally(found):
    missed = 0
    for words, figure, limit in found:
        print(f"         {words} = {figure:.2f} (at most {limit})", flush=True)
        missed += figure > limit
    return f"seed {SEED}, the figures above that miss their limit", missed, 0
