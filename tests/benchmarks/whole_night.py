"""A night of 100 attempts through `pawl run`, beside simulated nights with the same attempts."""

import random
from statistics import fmean, stdev

from tests.benchmarks.acceptance import FIVE_PERCENT, SEED
from tests.benchmarks.overhead import laboratory
from tests.support.night import YARDSTICK, Night, Tally
from tests.support.noisy import adding_parts

# Each file in parts/ holds a gain, in the log of the score. The noise is the next of the draws, whatever the seed.
_SCORER = """
    read -r run < $OUT/runs; echo $((run + 1)) > $OUT/runs
    exec awk "FILENAME ~ /^parts/ { sum += \\$1; next } FNR == $run + 1 { print 100 * exp(-sum) * \\$1; exit }" \\
        parts/* $OUT/draws
"""


def whole_night():
    rng = random.Random(SEED)
    effects = [YARDSTICK(rng) for _ in range(100)]
    with laboratory() as lab:
        (lab.out / "runs").write_text("0\n")
        (lab.out / "draws").write_text("".join(f"{FIVE_PERCENT(1, rng, run)}\n" for run in range(30_000)))
        lab.commit({"score.sh": _SCORER, "parts/0": "0\n"})
        lab.experiment(adding_parts(*effects), n=100)
        lab.run()
        kept = [effects[int(path.removeprefix("parts/")) - 1] for path in lab.kept_paths()]
        runs = int((lab.out / "runs").read_text()) / len(effects)
    harvest = sum(kept) / sum(max(effect, 0) for effect in effects)
    simulated = [Tally([Night(FIVE_PERCENT, random.Random(seed)).run(effects)]) for seed in range(40)]
    words = [f"{len(kept)} changes kept, of which {sum(effect <= 0 for effect in kept)} gain nothing"]
    distances = []
    for name, real, others in (
        ("harvest", 100 * harvest, [100 * each.harvest for each in simulated]),
        ("runs an attempt", runs, [each.runs for each in simulated]),
    ):
        words.append(f"{name} {real:.1f}, simulated {fmean(others):.1f} with a deviation of {stdev(others):.1f}")
        distances.append(abs(real - fmean(others)) / stdev(others))
    return f"{'; '.join(words)}; the larger distance, in deviations", max(distances), 3
