"""The gate."""

import itertools
import math
import random
import unittest

from cleaning import cleaned
from pairs import close_pairs


class ClosePairs(unittest.TestCase):
    def test_no_points(self) -> None:
        assert close_pairs([], 5) == 0

    def test_points_in_one_place(self) -> None:
        assert close_pairs([(1, 1)] * 3, 1) == 3

    def test_points_are_cleaned(self) -> None:
        assert cleaned([(0.4, 1.6), (None, 2.0)]) == [(0, 2)]

    def test_agrees_with_brute_force(self) -> None:
        chance = random.Random(7)
        points = [(chance.randrange(-50, 50), chance.randrange(-50, 50)) for _ in range(120)]
        expected = sum(math.dist(a, b) <= 10 for a, b in itertools.combinations(points, 2))
        found = close_pairs(points, 10)
        assert found == expected, f"wrong answer: {found} pairs, not {expected}"


if __name__ == "__main__":
    unittest.main(verbosity=0)
