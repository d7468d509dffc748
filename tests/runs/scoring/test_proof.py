"""The acceptance method, on scorers whose truth is known."""

import random
import sys
from itertools import chain, repeat
from statistics import fmean

import pytest

from runs.scoring.comparison import compare, is_no_worse, pairs_to_see
from runs.scoring.estimates import Interval, student, trimmed_mean
from runs.scoring.noise import learn
from runs.scoring.proof import Finding, Rules, decide_patiently, prove_gain, smallest_provable
from tests.support.simulation import AWKWARD_SCORERS, SCORERS, Experiment, Simulation

MIN = Rules("min")


class Scripted:
    """Prints the given scores, then the last for ever."""

    def __init__(self, *scores):
        self._scores, self.runs = chain(scores, repeat(scores[-1])), 0

    def __call__(self):
        self.runs += 1
        return next(self._scores)


def gaussian(truth, deviation, seed=0):
    rng = random.Random(f"{truth} {seed}")
    return lambda: rng.gauss(truth, deviation)


@pytest.mark.parametrize("name", SCORERS)
def test_a_proof_alone_keeps_a_gain_of_twice_the_noise_and_no_luck(name):
    simulation = Simulation(SCORERS[name], seed=1)
    assert simulation.no_gain(20)[0] <= 0.05
    assert simulation.true_gain(10, 300)[0] >= 0.8


@pytest.mark.parametrize("name", AWKWARD_SCORERS)
def test_awkward_noise_neither_passes_for_a_gain_nor_hides_a_large_one(name):
    simulation = Simulation(AWKWARD_SCORERS[name], seed=1)
    assert simulation.no_gain(10)[0] <= 0.1
    assert simulation.true_gain(50, 50)[0] >= 0.9


def patient_proofs(gain, busy_runs):
    """Many proofs whose first runs are slowed by up to 60 times the noise that was learnt."""
    for seed in range(100):
        rng = random.Random(seed)
        delays = chain((rng.uniform(0, 60) for _ in range(busy_runs)), repeat(0))

        def slowed(sample, delays=delays):
            return lambda: sample() + next(delays)

        new, old = gaussian(100 - gain, 1, seed), gaussian(100, 1, seed)
        yield prove_gain(slowed(new), slowed(old), learn(old), Rules("min", max_samples=160), decider=decide_patiently)


@pytest.mark.parametrize("busy_runs", [4, 12])
def test_a_patient_proof_waits_for_a_busy_spell_to_end(busy_runs):
    assert fmean(proof.finding is Finding.GAIN for proof in patient_proofs(5, busy_runs)) >= 0.92


def test_a_patient_proof_gives_up_a_loss_once_the_machine_is_quiet():
    assert max(len(proof.samples) for proof in patient_proofs(-5, busy_runs=0)) <= 8
    assert max(len(proof.samples) for proof in patient_proofs(-5, busy_runs=12)) <= 24


def test_a_slow_candidates_own_noise_is_no_busy_spell():
    old = gaussian(100, 1)
    proof = prove_gain(gaussian(1000, 100), old, learn(old), Rules("min", max_samples=160), decider=decide_patiently)
    assert proof.finding is Finding.NO_GAIN
    assert len(proof.samples) <= 8


def test_an_exact_scorer_costs_one_run_for_a_loser_and_in_time_two_for_a_winner():
    experiment = Experiment(lambda rng, run: 0, None)
    assert experiment.runs == 5
    results = [experiment.attempt(gain) for gain in (0, -3, 1, 1, 1, 0, 1)]
    assert results == [(False, 1), (False, 1), (True, 3), (True, 3), (True, 2), (False, 1), (True, 2)]


@pytest.mark.parametrize(
    ("candidate", "incumbent"),
    [((99, 100), (100,)), ((99, 99, 100), (100,)), ((99,), (99,))],
    ids=["once", "twice", "all"],
)
def test_a_scorer_that_only_looked_exact_is_found_out(candidate, incumbent):
    result = prove_gain(Scripted(*candidate), Scripted(*incumbent), learn(Scripted(100)), MIN, is_stale=True)
    assert (result.finding, result.noise.is_exact) == (Finding.NO_GAIN, False)


@pytest.mark.parametrize(("score", "finding"), [(0.3, Finding.GAIN), (0.29, Finding.TOO_SMALL), (0.2, Finding.NO_GAIN)])
def test_min_gain_is_enough_for_an_exact_scorer(score, finding):
    assert (
        prove_gain(Scripted(score), Scripted(0.2), learn(Scripted(0.2)), Rules("max", min_gain=0.1)).finding is finding
    )


@pytest.mark.parametrize(("truth", "finding"), [(80, Finding.GAIN), (95, Finding.TOO_SMALL), (110, Finding.NO_GAIN)])
def test_min_gain_must_be_proven_for_a_noisy_scorer(truth, finding):
    incumbent = gaussian(100, 1)
    assert prove_gain(gaussian(truth, 1), incumbent, learn(incumbent), Rules("min", min_gain=10)).finding is finding


def test_running_out_of_samples_is_inconclusive():
    result = prove_gain(
        Scripted(97, 98, 96), Scripted(100, 101, 99), learn(gaussian(100, 5)), Rules("min", max_samples=4)
    )
    assert (result.finding, len(result.samples), len(result.rival_samples)) == (Finding.INCONCLUSIVE, 4, 4)


def test_the_score_is_not_the_luckiest_sample():
    result = prove_gain(Scripted(50, 41, 52), Scripted(100, 101, 99), learn(gaussian(100, 2)), MIN)
    assert (result.finding, result.score) == (Finding.GAIN, 50)


def test_noise_that_shrinks_with_the_score_is_learnt_anew():
    first = prove_gain(gaussian(10, 0.3), gaussian(1000, 30), learn(gaussian(1000, 30, seed=1)), MIN)
    second = prove_gain(gaussian(8, 0.24), gaussian(10, 0.3, seed=1), first.noise_if_kept, MIN)
    assert (first.finding, second.finding) == (Finding.GAIN, Finding.GAIN)


@pytest.mark.parametrize("max_samples", [6, 24])
def test_the_smallest_provable_gain_is_mostly_kept_and_half_of_it_mostly_not(max_samples):
    rules, rng = Rules("min", max_samples=max_samples), random.Random(1)

    def kept(part):
        experiments = (Experiment(SCORERS["gaussian"], rng, rules) for _ in range(100))
        return fmean(each.attempt(part * smallest_provable(each.noise, rules))[0] for each in experiments)

    assert kept(1) > 0.65
    assert kept(0.5) < 0.35


def test_the_largest_floats_give_finite_results():
    big = sys.float_info.max / 1.01
    noise = learn(Scripted(big, -big, big))
    result = prove_gain(Scripted(-big), Scripted(big), noise, MIN)
    found = compare(Scripted(-big, -big / 2), Scripted(big), "min", exact=False)
    assert all(abs(value) <= big for value in (result.score, result.gain.high, found.gain.high, found.share.high))


@pytest.mark.parametrize(("tail", "freedom", "value"), [(0.025, 1, 12.706), (0.025, 2, 4.303), (0.0005, 30, 3.646)])
def test_student_matches_the_tables(tail, freedom, value):
    assert student(tail, freedom) == pytest.approx(value, abs=1e-3)


def test_an_outlier_moves_neither_the_estimate_nor_its_interval():
    assert trimmed_mean([1, 2, 3, 4, 1e9]) == trimmed_mean([1, 2, 3, 4, 5])


def test_an_exact_comparison_is_short_and_a_zero_has_no_share():
    old = Scripted(0)
    found = compare(Scripted(7), old, "max", exact=True)
    assert (found.gain, found.share, old.runs) == (Interval(7, 7, 7), None, 3)


def test_the_share_allows_for_the_noise_of_its_divisor():
    shares = [compare(gaussian(300, 5, n), gaussian(100, 5, n), "max", exact=False).share for n in range(300)]
    assert fmean(share.low <= 2 <= share.high for share in shares) > 0.92


@pytest.mark.parametrize("gain", [6, 10, 50])
def test_a_hurried_comparison_still_sees_a_true_gain(gain):
    plan = {"exact": False, "fewest": pairs_to_see(gain, 5, 24), "hurried": lambda: True}
    found = [compare(gaussian(100 - gain, 5, n), gaussian(100, 5, n), "min", **plan) for n in range(100)]
    assert fmean(each.gain.low > 0 for each in found) >= 0.97


def test_no_worse_means_within_the_noise():
    def passed(truth):
        return fmean(is_no_worse(gaussian(truth, 5, n), gaussian(100, 5, -n - 1), "min") for n in range(200))

    assert (passed(100) > 0.93, passed(115) < 0.03) == (True, True)
    assert [is_no_worse(Scripted(score), Scripted(1), "max") for score in (0.999, 1, 2)] == [False, True, True]
