"""The scorer: how many lines of Python it takes to clean some points and count their close pairs.

Unlike a time, that doesn't depend on what else your machine is doing. Its noise comes from the points, which are new
for each seed.
"""

import os
import random
import sys
from collections import Counter

from cleaning import cleaned
from pairs import close_pairs

events: Counter[str] = Counter()


def count(frame: object, event: str, argument: object) -> object:
    events[event] += 1
    return count


chance = random.Random(os.environ.get("PAWL_SEED"))
points = [(chance.uniform(0, 1000), chance.uniform(0, 1000)) for _ in range(60)]
sys.settrace(count)
close_pairs(cleaned(points), 30)
sys.settrace(None)
print(events["line"], "lines")
