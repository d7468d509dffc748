"""The figures of a gain make sense, whatever the scores."""

import random

import pytest

from runs.experiment.records.formatting import gain_words
from runs.experiment.records.state import Evidence, Record
from runs.experiment.results.headline import Headline
from runs.experiment.results.measurement import pairs_to_measure
from runs.experiment.results.paired import PairedGain, compounded, paired_gain
from runs.experiment.results.receipt_text import title
from runs.experiment.results.recorded_gain import RecordedGain
from runs.scoring.comparison import compare
from runs.scoring.estimates import Interval


def step(before, after, direction="min"):
    return PairedGain(before, Interval.around(before - after if direction == "min" else after - before), direction)


@pytest.mark.parametrize(
    ("share", "words"),
    [
        (0.123, "12.3% better"),
        (29 / 128701, "0.023% better"),
        (-29 / 128701, "0.023% worse"),
        (3e-9, "0.00000030% better"),
        (1 - 3 / 128701, "99.9977% better"),
        (1, "100.0% better"),
        (4, "400.0% better"),
    ],
)
def test_a_share_never_rounds_to_nothing_or_to_everything(share, words):
    assert gain_words(share) == words


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([step(100, 90), step(90, 72)], "28.0% better"),
        ([step(100, 90), step(45, 36)], "28.0% better"),  # the machine got twice as fast in between
        ([step(10, 20, "max"), step(20, 30, "max")], "200.0% better"),
        ([step(0, 4, "max"), step(4, 29, "max")], "29 better"),
        ([step(0, -5), step(-5, -7)], "7 better"),
        ([step(-10, -5, "max"), step(-5, 5, "max"), step(5, 10, "max")], "200.0% better"),
        ([step(10, 0), step(0, -10)], "200.0% better"),
    ],
)
def test_gains_compound(steps, words):
    assert compounded(steps).words() == words


def test_a_large_gains_interval_stays_short_of_a_score_of_zero():
    evidence = Evidence(gain=Interval.around(80, 12), incumbent_samples=[73, 86, 91])
    found = paired_gain(4.1, [4.0, 4.1, 4.6], evidence, "min", None)
    assert 0.9 < found.share.low < found.share.value < found.share.high < 1
    assert found.scores_words("ms").startswith("86 to 4.")


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"baseline_score": 100, "best_score": 90}, "x: score from 100 to 90, 10.0% better"),
        ({"baseline_score": 100, "best_score": 60}, "x: 10.0% better"),  # drift, or a colleague
        ({"implausible": [1]}, "x: 10.0% better (implausible: look at the change)"),
        ({"holds": False}, "x: 10.0% better (the gain doesn't hold)"),
        ({"share": None, "amount": None}, "x: 1 change, no gain claimed"),
        ({"share": None, "amount": None, "on_branch": 0}, "x: none of Pawl's changes is on the branch"),
    ],
)
def test_a_title_names_two_scores_only_if_they_differ_by_the_gain(fields, expected):
    usual = {"basis": "recorded", "share": 0.1, "amount": 10, "holds": True, "on_branch": 1}
    assert title("x", Headline(**usual | fields)) == expected


def claim_of(gain, pairs):
    record = Record.model_construct(samples=[0] * pairs)
    return RecordedGain("min", None, {}, [], [(record, step(100, 100 - gain))], [], [])


@pytest.mark.parametrize(
    ("gain", "proven_in", "most"), [(50, 3, 5), (0.001, 3, 51), (0.001, 60, 123), (0.001, 900, 323)]
)
def test_the_pairs_of_a_receipt_are_bounded_by_what_its_proofs_took(gain, proven_in, most):
    assert 3 <= pairs_to_measure(claim_of(gain, proven_in), noise=5, max_samples=160) <= most


def test_a_receipt_of_small_gains_takes_enough_pairs_to_show_them_even_in_a_hurry():
    rng = random.Random(1)
    fewest = pairs_to_measure(claim_of(4, 100), noise=5, max_samples=160)  # the true gain is 3
    samplers = (lambda: rng.gauss(97, 5), lambda: rng.gauss(100, 5))
    results = [compare(*samplers, "min", exact=False, fewest=fewest, hurried=lambda: True) for _ in range(200)]
    assert sum(result.gain.low > 0 for result in results) >= 195
