"""When a gain counts as lost, and which commit is blamed, on made-up targets."""

import random

import pytest

from runs.attempt.evaluator import RejectedError
from runs.scoring.losses import Effort, check_gain
from tests.support.made_up_target import NOISES, MadeUpTarget, one_loss


@pytest.mark.parametrize("was_lost", [False, True])
@pytest.mark.parametrize(
    ("today", "is_lost"), [(60, False), (80, False), (89.9, False), (90, True), (100, True), (150, True)]
)
def test_a_gain_is_lost_once_half_of_it_is(today, is_lost, was_lost):
    target = MadeUpTarget([80, today])
    check = target.check(was_lost=was_lost)
    assert check.is_lost == is_lost
    assert (check.gain.value, check.left.value) == pytest.approx((20, 100 - today))
    assert target.runs == 12


@pytest.mark.parametrize(("today", "is_lost"), [(0.3, False), (0.21, False), (0.2, True), (-1, True)])
def test_a_score_to_raise_is_lost_when_it_falls(today, is_lost):
    assert check_gain(lambda: 0.1, lambda: 0.3, lambda: today, Effort("max", 24)).is_lost == is_lost


def test_noise_overturns_neither_verdict():
    target = MadeUpTarget([90, 95], NOISES["3% noise"], random.Random(1))
    assert not any(target.check().is_lost for _ in range(10))
    assert sum(target.check(was_lost=True).is_lost for _ in range(10)) >= 9


@pytest.mark.parametrize("today", [10, 100])
def test_a_large_gain_in_time_never_reads_as_more_than_all_of_it(today):
    rng = random.Random(1)
    target = MadeUpTarget([10, today], lambda rng, run: rng.lognormvariate(0, 0.3), rng)
    for _ in range(20):
        check = target.check()
        assert max(check.gain.high, check.left.high) < check.baseline_score


def test_a_slow_scorer_is_cut_short_and_leaves_a_doubt():
    target = MadeUpTarget([98, 100], lambda rng, run: 1 + 0.1 * (run % 3))
    check = target.check(Effort("min", 160, lambda: lambda: True))
    assert (check.is_lost, check.is_in_doubt) == (False, True)
    assert target.runs == 24 * 4


@pytest.mark.parametrize("noise", NOISES)
def test_the_culprit_is_named_under_noise_wherever_it_is(noise):
    rng = random.Random(noise)
    for at in range(1, 31):
        suspect = MadeUpTarget(one_loss(90, 100, at), NOISES[noise], rng).suspect()
        assert (suspect.commit, suspect.is_alone) == (str(at), True)


@pytest.mark.parametrize(
    ("scores", "commit", "is_alone", "untested"),
    [
        ([80, 100], "1", True, []),
        ([80, 82, 82, 100, 100], "3", True, []),
        ([80, 80, 100, 100, 300, 300], "2", True, []),  # not the larger loss after it
        ([80, 82, 84, 86, 88, 90, 92, 94, 96, 98, 100], "5", False, []),
        ([80, 80, None, None, 80, 100, None, 100], "5", True, []),
        ([80, 80, None, None, 100, 100], "4", True, ["2", "3"]),
        ([80, None, None, 100], "3", True, ["1", "2"]),
    ],
)
def test_who_is_blamed(scores, commit, is_alone, untested):
    suspect = MadeUpTarget(scores).suspect()
    assert (suspect.commit, suspect.is_alone, suspect.untested) == (commit, is_alone, untested)


def test_a_loss_that_was_mended_before_the_last_good_watch_is_passed_over():
    assert MadeUpTarget([80, 100, 100, 100, 100, 80, 100]).suspect(last_good="5").commit == "6"


def test_a_wrong_turn_is_found_out_against_the_parent():
    def busy_for_a_while(rng, run):
        return 1.5 if run in (13, 16, 17) else 1  # the first commit that is tried, in each of its three pairs

    assert MadeUpTarget(one_loss(80, 100, 25), busy_for_a_while).suspect().commit == "25"


def test_a_merge_that_can_not_be_scored_is_an_error():
    with pytest.raises(RejectedError):
        MadeUpTarget([None, 100]).suspect()
