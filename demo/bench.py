"""The scorer: one timing, in milliseconds of CPU time. Pawl runs it as often as its noise calls for."""

import random
import time
import timeit

from pairs import close_pairs

chance = random.Random(1)
points = [(chance.randrange(2000), chance.randrange(2000)) for _ in range(260)]
seconds = timeit.timeit(lambda: close_pairs(points, 25), timer=time.process_time, number=1)
print(f"ms={seconds * 1000:.3f}")
