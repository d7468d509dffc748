"""`make bench`: each figure beside its target. Exits 1 if one is missed."""

import os
import platform
import sys

from tests.benchmarks import acceptance, liveness, load, missions, overhead, size, timing

BENCHMARKS = {
    "small": overhead.small_repository,
    "one-sample": overhead.small_repository_on_one_sample,
    "large": overhead.large_repository,
    "history": overhead.long_history,
    "memory": overhead.memory,
    "acceptance": acceptance.simulated,
    "awkward": acceptance.awkward,
    "timing": timing.real_timing,
    "pages": size.pages,
    "search": size.search,
    "chart": size.chart,
    "crash": liveness.crash_shown,
    "dispatch": missions.dispatch,
    "throughput": missions.throughput,
    "viewers": load.hundred_viewers,
    "crowd": load.five_hundred_viewers,
    "runners": load.fifty_runners,
    "idle": load.idle,
    "projecting": load.projecting,
    "scaling": load.projecting_scales,
    "status": load.status,
}

print(f"{os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}")
missed = 0
for name in sys.argv[1:] or BENCHMARKS:
    words, figure, limit = BENCHMARKS[name]()
    missed += figure > limit
    print(f"{'ok    ' if figure <= limit else 'MISSED'} {name}: {words} = {figure:.2f} (at most {limit})", flush=True)
sys.exit(int(missed > 0))
