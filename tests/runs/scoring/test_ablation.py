"""The rule that says what each change is worth, and which to keep."""

from itertools import count

import pytest

from runs.scoring.ablation import PairLimits, Worth, fewest_needed, weigh, worth_of
from runs.scoring.estimates import Interval
from tests.support.ablations import adding, simulate


@pytest.mark.parametrize(
    ("gain", "reach", "worth"),
    [
        (20, 0, Worth.REAL),
        (0.3, 0, Worth.REAL),
        (0.1, 0, Worth.INERT),
        (0, 0, Worth.INERT),
        (-3, 0, Worth.HARMFUL),
        (4, 2, Worth.REAL),
        (3, 2, Worth.UNCLEAR),
        (1, 2, Worth.INERT),
        (0, 9, Worth.UNCLEAR),
    ],
)
def test_what_a_difference_is_worth_beside_a_whole_gain_of_20(gain, reach, worth):
    assert worth_of(Interval.around(gain, reach), 20) is worth


@pytest.mark.parametrize("needed", [set(), {1}, {40}, {3, 17, 18}, set(range(1, 41))])
def test_the_needed_candidates_are_found(needed):
    assert fewest_needed(range(1, 41), lambda chosen: needed <= chosen) == needed


def test_one_need_among_many_takes_few_questions_and_a_hopeless_one_is_none():
    asked = []
    fewest_needed(range(1, 65), lambda chosen: asked.append(chosen) or 41 in chosen)
    assert len(asked) <= 9
    assert fewest_needed(range(1, 65), lambda chosen: False) is None


def test_an_exact_scorer_takes_three_pairs_and_a_slow_one_stops_when_hurried():
    exact = weigh(lambda: 1, lambda: 2, "min", 1, PairLimits(exact=True, fewest=3, most=160), lambda: False)
    runs = count()
    slow = weigh(lambda: next(runs), lambda: 2, "min", 1, PairLimits(exact=False, fewest=5, most=160), lambda: True)
    assert (len(exact.new), len(slow.new)) == (3, 5)


def test_each_change_gets_its_own_share():
    found = simulate(4, adding([10, 0, 30, -5]))
    assert [change.comparison.gain.value for change in found.changes.values()] == [10, 0, 30, -5]
    assert found.proposed == {1, 3}
    assert found.loss.gain.value == -5


def test_of_changes_that_do_the_same_one_stays():
    found = simulate(4, lambda kept: 100 - 20 * bool(kept & {2, 4}))
    assert {change.worth for change in found.changes.values()} == {Worth.INERT}
    assert found.proposed == {2}


def test_changes_that_gain_only_together_both_stay():
    assert simulate(3, lambda kept: 100 - 20 * (kept >= {1, 3})).proposed == {1, 3}


def test_many_negligible_changes_are_not_all_given_up():
    found = simulate(6, adding([50, 0.4, 0.4, 0.4, 0.4, 0.4]))
    assert len(found.proposed) == 5


def test_a_change_that_another_needs_is_measured_without_that_and_stays_for_it():
    found = simulate(4, adding([0, 0, 20, 0]), works=lambda kept: 1 in kept or not kept & {3, 4})
    assert found.changes[1].needed_by == {3, 4}
    assert found.changes[1].comparison.gain.value == 0
    assert found.proposed == {1, 3}


def test_changes_that_need_each_other_have_no_share_of_their_own():
    found = simulate(3, adding([5, 5, 0]), works=lambda kept: (1 in kept) == (2 in kept))
    assert found.changes[1].comparison is None
    assert found.proposed == {1, 2}


def test_with_no_gain_nothing_is_proposed():
    assert simulate(2, adding([0, 0])).proposed == set()


@pytest.mark.slow
def test_under_noise_an_inert_change_is_rarely_called_real_and_a_real_one_rarely_dropped():
    gains = [0, 3, 20, 0, 0, 0, 0]
    trials = [simulate(len(gains), adding(gains), noise=0.03, seed=seed) for seed in range(200)]
    shares = [(gains[number - 1], change) for found in trials for number, change in found.changes.items()]
    inert = [change for gain, change in shares if not gain]

    assert sum(change.worth is Worth.REAL for change in inert) <= 0.01 * len(inert)
    assert sum(not found.proposed >= {2, 3} for found in trials) <= 0.01 * len(trials)
    assert sum(found.proposed == {2, 3} for found in trials) >= 0.95 * len(trials)
    covered = [change.comparison.gain.low <= gain <= change.comparison.gain.high for gain, change in shares]
    assert sum(covered) >= 0.93 * len(covered)


def test_too_few_runs_keep_changes_rather_than_lose_the_gain():
    limits = PairLimits(exact=False, fewest=3, most=160)
    for seed in range(100):
        found = simulate(3, adding([0, 15, 0]), noise=0.03, seed=seed, limits=limits, hurried=lambda: True)
        assert 2 in found.proposed
