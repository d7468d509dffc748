"""Which kills to make, and making them."""

import re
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
    place: str = "sqlite"

    def __str__(self):
        where = f"{self.point} #{self.nth}" if self.point else f"{self.at_random} at random"
        return f"{self.scenario} on {self.place}: {where} (seed {self.seed})"

    def play(self, rig):
        """To the end of the work. Every other kill at a write is followed by one in the recovery from it."""
        random = Random(str(self))
        fuses = [[self.point, self.nth], ["*", random.randint(1, 10)]][: random.randint(1, 2)] if self.point else []
        rig.reset(fuses)
        scenario = SCENARIOS[self.scenario](rig)
        seen = 0
        left = self.at_random
        give_up = time.monotonic() + _PATIENCE
        due = 0
        while not scenario.advance():
            require(time.monotonic() < give_up, f"it never ends: {rig.said('log')[-5:]}")
            if rig.is_armed and not due:
                due = time.monotonic() + random.uniform(0, scenario.pace)
            if left and due and time.monotonic() > due and rig.kill_one(random):
                left -= 1
                due = time.monotonic() + random.uniform(0.02, scenario.pace)
            if seen < (seen := len(rig.said("kills"))):
                scenario.witness.look()
            time.sleep(0.05)
        return scenario


def matrix(rig, name, seed):
    """One trial for each write that an undisturbed run makes."""
    Trial(name, place=rig.place).play(rig).check()
    kind = SCENARIOS[name]
    for sign in ("after rename", "after update-ref", *kind.must_see):
        require(any(sign in point for point in rig.said("points")), f"{name}: the fuse no longer sees a point {sign}")
    victims = kind.victims[rig.place]
    made = Counter(point for point in rig.said("points") if victims and re.match(victims, point))
    return [
        Trial(name, seed, point, nth, place=rig.place) for point in sorted(made) for nth in range(1, made[point] + 1)
    ]
