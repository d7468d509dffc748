"""`make bench`: each figure beside its target. Exits 1 if one is missed."""

import os
import platform
import sys

from tests.benchmarks import acceptance, liveness, overhead, timing

BENCHMARKS = {
    "small": overhead.small_repository,
    "large": overhead.large_repository,
    "history": overhead.long_history,
    "memory": overhead.memory,
    "acceptance": acceptance.simulated,
    "awkward": acceptance.awkward,
    "timing": timing.real_timing,
    "crash": liveness.crash_shown,
}

print(f"{os.cpu_count()} cores, {platform.system()}, Python {platform.python_version()}")
missed = 0
for name in sys.argv[1:] or BENCHMARKS:
    words, figure, limit = BENCHMARKS[name]()
    missed += figure > limit
    print(f"{'ok    ' if figure <= limit else 'MISSED'} {name}: {words} = {figure:.2f} (at most {limit})", flush=True)
sys.exit(int(missed > 0))
