"""What a watch finds on made-up targets whose truth is known. $SEED picks other draws."""

import random
from statistics import fmean, median

from tests.benchmarks.acceptance import SEED, count_misses
from tests.support.made_up_target import NOISES, MadeUpTarget, one_loss

_HISTORIES = 500
_MONTHS = 300
_NIGHTS = 30


def culprits():
    result = count_misses(_culprit_figure(name, gain) for name in NOISES for gain in (20, 10, 5))
    for name in NOISES:  # a gain no larger than the noise has no limit: it shows where the watch begins to miss
        words, figure, _ = _culprit_figure(name, 3)
        print(f"         {words} = {figure:.2f}", flush=True)
    return result


def false_alarms():
    cases = [(gain, 0) for gain in (10, 3, 1)] + [(10, 0.25)]
    return count_misses(_alarm_figure(name, gain, worn) for name in NOISES for gain, worn in cases)


def _culprit_figure(name, gain):
    """One commit of 30, at a random place, loses all of the gain. One watch follows."""
    rng = random.Random(f"{SEED} {name} {gain}")
    missed = 0
    wrong = 0
    runs = []
    for _ in range(_HISTORIES):
        at = rng.randint(1, 30)
        target = MadeUpTarget(one_loss(100 - gain, 100, at), NOISES[name], rng)
        suspect = target.suspect()
        missed += suspect is None
        wrong += suspect is not None and suspect.commit != str(at)
        runs.append(target.runs)
    words = (
        f"{name}, a gain of {gain}%: {missed} losses not seen and {wrong} wrong commits in {_HISTORIES}, "
        f"at a median of {median(runs):.0f} scorer runs; % not named"
    )
    return words, 100 * (missed + wrong) / _HISTORIES, 5


def _alarm_figure(name, gain, worn):
    """The target has moved each night, and has lost only the share `worn` of the gain."""
    rng = random.Random(f"{SEED} {name} {gain} {worn}")
    target = MadeUpTarget([100 - gain, 100 - gain * (1 - worn)], NOISES[name], rng)
    alarms = [sum(target.check().is_lost for _ in range(_NIGHTS)) for _ in range(_MONTHS)]
    words = (
        f"{name}, a gain of {gain}% of which {worn:.0%} is lost: at {target.runs / _MONTHS / _NIGHTS:.0f} scorer runs "
        f"a night, % of {_MONTHS} months with an alarm"
    )
    return words, 100 * fmean(map(bool, alarms)), 5
