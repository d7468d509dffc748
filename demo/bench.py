"""The scorer: the best of three timings, in milliseconds."""

import random
import timeit

from pairs import close_pairs

chance = random.Random(1)
points = [(chance.randrange(2000), chance.randrange(2000)) for _ in range(700)]
seconds = min(timeit.repeat(lambda: close_pairs(points, 25), number=1, repeat=3))
print(f"ms={seconds * 1000:.3f}")
