"""What the default rule keeps, for made-up scorers whose truth is known. $SEED picks other draws."""

import math
import os
import random
from statistics import fmean, median

from runs.scoring.settings import ProofSettings
from tests.support.night import YARDSTICK, Night, Tally, absolute, exponential, mixture, relative
from tests.support.simulation import AWKWARD_SCORERS, SCORERS, Simulation

SEED = int(os.environ.get("SEED", "1"))
FIVE_PERCENT = relative(0.05)
OTHER_NIGHTS = {
    "10% noise": (YARDSTICK, relative(0.10), None),
    "3% noise, and in 1 run of 20 a delay with mean 15%": (
        YARDSTICK,
        lambda truth, rng, run: truth * (1 + SCORERS["outliers"](rng, run) / 100),
        None,
    ),
    "5% noise, and a speed that wanders by 20%": (
        YARDSTICK,
        lambda truth, rng, run: FIVE_PERCENT(truth, rng, run) * (1 + 0.2 * math.sin(run / 300)),
        None,
    ),
    "every gain 2%": (mixture(0.35, 0.35, exponential(0.03), lambda rng: 0.02), FIVE_PERCENT, None),
    "gains with mean 1%": (mixture(0.35, 0.35, exponential(0.03), exponential(0.01)), FIVE_PERCENT, None),
    "gains with a long tail": (
        mixture(0.35, 0.35, exponential(0.03), lambda rng: rng.lognormvariate(math.log(0.01), 1.2)),
        FIVE_PERCENT,
        None,
    ),
    "5% gain, 60% do nothing": (mixture(0.6, 0.35, exponential(0.03), exponential(0.02)), FIVE_PERCENT, None),
    "20 runs fit, 5% noise": (YARDSTICK, FIVE_PERCENT, ProofSettings(measure_time="20s")),
    "20 runs fit, 2% noise": (YARDSTICK, relative(0.02), ProofSettings(measure_time="20s")),
}


def harvest_figures(nights):
    """Each figure is one to keep low: its words, its value and its limit."""
    for noise, least in ((0.05, 80), (0.02, 93)):
        tally = Tally.of(nights, YARDSTICK, relative(noise), SEED)
        yield f"{noise:.0%} noise: % of the offered gain that is lost", 100 * (1 - tally.harvest), 100 - least
        yield f"{noise:.0%} noise: scorer runs an attempt", tally.runs, 100
        yield f"{noise:.0%} noise: % of the kept changes that gain nothing", 100 * tally.useless, 20


def single_figures(name, count):
    """Those of one change, which is the first of its night, when least is known of the noise."""

    def nights(what):
        return (Night(absolute(SCORERS[name]), random.Random(f"{SEED} {what} {each}")) for each in range(count))

    kept = fmean(bool(night.run([-math.log(0.9)]).kept) for night in nights("kept"))
    yield f"{name}: % of gains of 10% that are lost", 100 * (1 - kept), 5
    for words, factor in (("gain of 50%", 0.5), ("loss of 10%", 1.1), ("loss of 50%", 1.5)):
        runs = median(night.attempt(-math.log(factor))[1] for night in nights(words))
        yield f"{name}: median scorer runs for a {words}", runs, 8
    coverage = Simulation(SCORERS[name], SEED).coverage(count)
    yield f"{name}: % of receipts whose interval misses the true gain", 100 * (1 - coverage), 7


def idle_figures(name, error, nights):
    tally = Tally.of(nights, lambda rng: 0, absolute(error), SEED)
    words = f"{name}: at {tally.runs:.0f} runs an attempt, % of {nights} idle nights that keep anything"
    yield words, 100 * tally.keeping, 5


def harvest():
    result = count_misses(harvest_figures(200))
    for name, (effect, scorer, settings) in OTHER_NIGHTS.items():
        tally = Tally.of(50, effect, scorer, SEED, settings)
        print(f"         {name}: {tally.words}", flush=True)
    return result


def simulated():
    return count_misses(
        figure
        for name, error in SCORERS.items()
        for figure in (*idle_figures(name, error, 400), *single_figures(name, 2000))
    )


def awkward():
    return count_misses(figure for name, error in AWKWARD_SCORERS.items() for figure in idle_figures(name, error, 200))


def count_misses(found):
    missed = 0
    for words, figure, limit in found:
        print(f"         {words} = {figure:.2f} (at most {limit})", flush=True)
        missed += figure > limit
    return f"seed {SEED}, the figures above that miss their limit", missed, 0
