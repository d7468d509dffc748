"""Screening, holding and combining, on scorers whose truth is known."""

import random
from itertools import count

import pytest

from runs.scoring.comparison import clear_loss
from runs.scoring.estimates import Interval
from runs.scoring.guarding import stays_within
from runs.scoring.near_misses import NearMisses, SetResult
from runs.scoring.noise import Noise, learn
from runs.scoring.proof import Finding, Rules, prove_gain
from runs.scoring.scores import is_implausible
from runs.scoring.screening import screen, smallest_held
from runs.scoring.seeds import PairedSeeds
from runs.scoring.settings import ProofSettings
from tests.benchmarks.acceptance import harvest_figures, single_figures
from tests.support.night import Night, Tally, absolute, relative
from tests.support.simulation import AWKWARD_SCORERS, SCORERS

MIN = Rules("min", max_samples=160)


def gaussian(truth, deviation, seed=0):
    rng = random.Random(f"{truth} {seed}")
    return lambda: rng.gauss(truth, deviation)


def missed(figures):
    return [(words, figure) for words, figure, limit in figures if figure > limit]


def holding(*gains):
    pool = NearMisses()
    for number, gain in enumerate(gains, 1):
        pool.hold(number, Interval.around(gain))
    return pool


@pytest.mark.slow
def test_the_harvest_meets_its_limits():
    assert missed(harvest_figures(10)) == []


@pytest.mark.slow
@pytest.mark.parametrize("name", SCORERS)
def test_clear_changes_are_settled_quickly(name):
    assert missed(single_figures(name, 300)) == []


@pytest.mark.slow
def test_idle_nights_seldom_keep_anything():
    tallies = [Tally.of(3, lambda rng: 0, absolute(error)) for error in (SCORERS | AWKWARD_SCORERS).values()]
    assert sum(bool(night.kept) for tally in tallies for night in tally.nights) <= 2  # of 24


def test_an_exact_scorer_costs_one_run_for_a_loser_and_holds_nothing():
    night = Night(relative(0), random.Random(1))
    results = [night.attempt(effect) for effect in (0, -0.01, 0.001)]
    assert results == [(Finding.NO_GAIN, 1), (Finding.NO_GAIN, 1), (Finding.GAIN, 3)]


def test_the_smallest_held_gain_is_mostly_held_and_a_quarter_of_it_mostly_not():
    def held(part):
        noises = [learn(gaussian(100, 5, seed)) for seed in range(40)]
        sides = [(gaussian(100 - part * smallest_held(noise, MIN), 5), noise) for noise in noises]
        proofs = [
            prove_gain(new, gaussian(100, 5, -n), noise, MIN, decider=screen) for n, (new, noise) in enumerate(sides, 1)
        ]
        return sum(proof.finding in (Finding.GAIN, Finding.PROMISING) for proof in proofs)

    assert held(1) > 24
    assert held(0.25) < 16


def test_a_gain_below_min_gain_is_not_held():
    rules = Rules("min", min_gain=3, max_samples=160)
    proof = prove_gain(gaussian(98, 1), gaussian(100, 1), learn(gaussian(100, 1, 1)), rules, decider=screen)
    assert proof.finding is Finding.TOO_SMALL


@pytest.mark.parametrize(
    ("keys", "agent_seconds", "seconds_a_pair", "pairs"),
    [
        ({}, 0, 0.1, 160),
        ({}, 0, 2, 60),
        ({}, 300, 6, 100),
        ({}, 300, 600, 24),
        ({"measure_time": "1m"}, 300, 6, 10),
        ({"measure_time": "1m"}, 300, 600, 3),
        ({"max_samples": 2}, 300, 600, 2),
    ],
)
def test_how_many_pairs_fit(keys, agent_seconds, seconds_a_pair, pairs):
    rules = ProofSettings(**keys).rules_against(100, "min", agent_seconds)
    assert rules.at_pace(seconds_a_pair).max_samples == pairs


def test_a_comparison_ends_with_its_time():
    def to_the_end(pairs, noise, rules):
        return Finding.INCONCLUSIVE if len(pairs) >= rules.max_samples else None

    seconds = count(step=2)
    rules = Rules("min", max_samples=160, seconds=20)
    noise = learn(gaussian(100, 5))
    proof = prove_gain(gaussian(96, 5), gaussian(100, 5), noise, rules, decider=to_the_end, clock=seconds.__next__)
    assert len(proof.samples) == 10


def test_a_set_waits_until_it_has_enough_gain_for_a_short_proof():
    noise = Noise().with_best([100 + gaussian(0, 5, n)() for n in range(80)])
    pool = holding(2, 3, 2)
    assert pool.next_set() == [2, 1, 3]
    assert not pool.is_due([2], noise, MIN)
    assert pool.is_due([2], noise, MIN, blocks_others=True)
    assert pool.is_due([2, 1, 3], noise, MIN)
    assert not pool.is_due([2, 1, 3], noise, Rules("min", min_gain=1.5, max_samples=160))


@pytest.mark.parametrize("result", [SetResult.REFUSED, SetResult.LOST])
def test_a_spoilt_set_is_halved_until_the_culprit_is_alone(result):
    pool, tried = holding(4, 3, 2, 1), []
    while numbers := pool.next_set():
        tried.append(numbers)
        pool.settle(numbers, result if 3 in numbers else SetResult.KEPT)
    assert tried == [[1, 2, 3, 4], [1, 2], [3, 4], [3], [4]]


@pytest.mark.parametrize(("result", "tries"), [(SetResult.NO_GAIN, 1), (SetResult.UNPROVEN, 2)])
def test_an_unproven_set_gets_at_most_one_more_try(result, tries):
    pool = holding(2, 1)
    for _ in range(tries):
        assert pool.next_set() == [1, 2]
        pool.settle([1, 2], result)
    assert pool.next_set() == []


def test_failed_sets_share_one_chance_of_a_false_gain_however_many_they_are():
    pool, alarms = NearMisses(), []
    for _ in range(1000):
        alarms.append(pool.rules_for(1, MIN).false_alarm)
        pool.settle([], SetResult.NO_GAIN)
    assert sum(alarms) < 2 * alarms[0]
    pool.settle([], SetResult.KEPT)
    assert pool.rules_for(1, MIN).false_alarm == alarms[0]


def test_the_quick_scorer_seldom_drops_a_change_that_is_no_worse():
    def dropped(truth):
        return sum(bool(clear_loss(gaussian(truth, 5, n), gaussian(100, 5, -n - 1), "min")) for n in range(300))

    assert dropped(100) < 15
    assert dropped(130) > 270


@pytest.mark.parametrize(("truth", "holds"), [(90, True), (102, True), (108, False), (200, False)])
def test_a_noisy_guard(truth, holds):
    assert stays_within(gaussian(truth, 2), gaussian(100, 2), "min", lambda baseline: 5)[0] is holds


def test_noise_alone_seldom_breaks_a_guard_with_no_tolerance():
    def held(truth):
        runs = (stays_within(gaussian(truth, 2, n), gaussian(100, 2, -n - 1), "min", lambda old: 0) for n in range(200))
        return sum(holds for holds, _ in runs)

    assert held(100) > 185
    assert held(105) < 10


@pytest.mark.parametrize(
    ("score", "best", "direction", "marked"),
    [
        (3, 128701, "min", True),
        (0, 50, "min", True),
        (-5, 50, "min", True),
        (43, 100, "min", False),
        (5000, 100, "max", True),
        (5000, 100, "min", False),
        (-1, -100, "max", True),
        (7, 0, "max", False),
    ],
)
def test_which_gains_are_implausible(score, best, direction, marked):
    assert is_implausible(score, best, direction) is marked


def test_a_seed_serves_one_pair_and_those_who_share_a_file_share_no_seed(tmp_path):
    def seeds_for(commits):
        seeds, found = PairedSeeds(tmp_path / "seeds.json"), []
        for commit in commits:
            found.append(seeds.for_run_on(commit))
            seeds.ran_on(commit)
        return found

    first = seeds_for("aaabba")
    assert [first.index(seed) for seed in first] == [0, 1, 2, 2, 4, 4]
    later = seeds_for("a" * 10_000) + seeds_for("a" * 10_000)
    assert len({*first, *later}) == 20_004
    assert 0 <= min(later) < max(later) < 2**31
