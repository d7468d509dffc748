"""Which kills to make, and making them."""

import time
from collections import Counter
from dataclasses import dataclass
from random import Random

from tests.soak.checks import require
from tests.soak.scenarios import SCENARIOS

_PATIENCE = 90


@dataclass(frozen=True)
class Trial:
    scenario: str
    seed: int = 0
    point: str | None = None  # with `nth`, the write to die at
    nth: int = 1
    at_random: int = 0  # how many kills at random moments

    def __str__(self):
        where = f"{self.point} #{self.nth}" if self.point else f"{self.at_random} at random"
        return f"{self.scenario}: {where} (seed {self.seed})"

    def play(self, rig):
        """To the end of the work. Every other kill at a write is followed by one in the recovery from it."""
        random = Random(str(self))
        fuses = [[self.point, self.nth], ["*", random.randint(1, 10)]][: random.randint(1, 2)] if self.point else []
        rig.reset(fuses)
        scenario, seen, left = SCENARIOS[self.scenario](rig), 0, self.at_random
        give_up, due = time.monotonic() + _PATIENCE, time.monotonic() + random.uniform(0, 1)
        while not scenario.advance():
            require(time.monotonic() < give_up, f"it never ends: {rig.said('log')[-5:]}")
            if left and time.monotonic() > due and rig.kill_one(random):
                left, due = left - 1, time.monotonic() + random.uniform(0.02, 1)
            if seen < (seen := len(rig.said("kills"))):
                scenario.witness.look()
            time.sleep(0.02)
        return scenario


def matrix(rig, name, seed):
    """One trial for each write that an undisturbed run makes."""
    Trial(name).play(rig).check()
    for kind in ("after rename", "after update-ref"):
        require(any(kind in point for point in rig.said("points")), f"the fuse no longer sees any point {kind}")
    made = Counter(point for point in rig.said("points") if point.split()[0] in SCENARIOS[name].victims)
    return [Trial(name, seed, point, nth) for point in sorted(made) for nth in range(1, made[point] + 1)]
