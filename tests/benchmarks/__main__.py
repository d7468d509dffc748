"""`make bench`: each figure beside its target. Exits 1 if one is missed."""

import os
import platform
import sys
from statistics import median
from timeit import repeat

from tests.benchmarks import (
    acceptance,
    canary,
    growth,
    liveness,
    load,
    missions,
    overhead,
    pacing,
    size,
    tiers,
    timing,
    warm_attempt,
    watching,
    whole_night,
)

BENCHMARKS = {
    "small": overhead.small_repository,
    "one-sample": overhead.small_repository_on_one_sample,
    "large": overhead.large_repository,
    "warm": warm_attempt.warm_attempt,
    "canary": canary.canary_runs,
    "history": overhead.long_history,
    "memory": overhead.memory,
    "harvest": acceptance.harvest,
    "night": whole_night.whole_night,
    "acceptance": acceptance.simulated,
    "awkward": acceptance.awkward,
    "watch": watching.culprits,
    "watch-alarms": watching.false_alarms,
    "timing": timing.real_timing,
    "pages": size.pages,
    "morning": size.morning,
    "search": size.search,
    "chart": size.chart,
    "crash": liveness.crash_shown,
    "dispatch": missions.dispatch,
    "outside-cards": growth.outside_cards,
    "lane-paths": growth.lane_paths,
    "throughput": missions.throughput,
    "tiers": tiers.cheap_first,
    "pacing": pacing.on_sqlite,
    "pacing-fleet": pacing.on_postgresql,
    "viewers": load.hundred_viewers,
    "crowd": load.five_hundred_viewers,
    "runners": load.fifty_runners,
    "idle": load.idle,
    "projecting": load.projecting,
    "scaling": load.projecting_scales,
    "status": load.status,
}


def yardstick_ms():
    """How quick the machine is just now, so that times from different hours and machines can be compared."""
    return median(repeat("sum(n * n for n in range(100_000))", number=1, repeat=50)) * 1000


print(f"{os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}")
missed = 0
for name in sys.argv[1:] or BENCHMARKS:
    before = yardstick_ms()
    words, figure, limit = BENCHMARKS[name]()
    verdict, pace = "ok" if figure <= limit else "MISSED", f"yardstick {before:.1f} to {yardstick_ms():.1f} ms"
    missed += figure > limit
    print(f"{verdict:<6} {name}: {words} = {figure:.2f} (at most {limit}; {pace})", flush=True)
sys.exit(int(missed > 0))
