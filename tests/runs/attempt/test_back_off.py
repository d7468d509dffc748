"""How long a failing provider is waited for, and when it is given up."""

from datetime import UTC, datetime, timedelta

import pytest

from runs.agents.failures import Failure, Fault
from runs.attempt.back_off import ProviderFailures, next_try
from runs.experiment.judging.verdict import Verdict
from runs.experiment.records.state import Outcome
from runs.experiment.running.streak import Streak

START = datetime(2030, 1, 1, tzinfo=UTC)
MINUTE = timedelta(minutes=1)
DOWN = Fault(Failure.PROVIDER_ERROR, "529 Overloaded")


def night_of_failures(*, was_paid, reset_in):
    """How many runs there are until the provider is given up, and how long that takes."""
    failures = ProviderFailures()
    now = START
    for runs in range(1, 1000):
        failures = failures.plus_one(was_paid=was_paid, began_at=now, now=now)
        until = next_try(Failure.RATE_LIMITED, reset_in and now + reset_in, failures, now)
        if until is None:
            return runs, now - START
        now = until
    return None


@pytest.mark.parametrize(
    ("was_paid", "reset_in", "runs", "lasts"),
    [
        (True, None, 3, timedelta(seconds=15)),
        (True, timedelta(hours=5), 3, timedelta(hours=10)),
        (False, None, 16, timedelta(minutes=90, seconds=35)),
        (False, timedelta(seconds=1), 16, timedelta(minutes=90, seconds=3)),
        (False, timedelta(hours=1), 16, timedelta(hours=15)),
    ],
)
def test_every_series_of_failures_ends(was_paid, reset_in, runs, lasts):
    assert night_of_failures(was_paid=was_paid, reset_in=reset_in) == (runs, lasts)


def test_attempts_that_fail_side_by_side_count_once_and_as_paid_if_any_was():
    failures = ProviderFailures()
    for minutes, was_paid in enumerate([False, True, True, True], 1):
        failures = failures.plus_one(was_paid=was_paid, began_at=START, now=START + minutes * MINUTE)
    assert failures.count == 1
    assert failures.paid == 1


def test_a_count_that_an_earlier_release_stored_is_read():
    assert ProviderFailures.model_validate(4) == ProviderFailures(count=4)


def stop_after(*rounds):
    streak = Streak()
    for number, verdicts in enumerate(rounds):
        streak.add(verdicts, START + number * MINUTE)
    return streak.stop


def test_an_experiment_stops_on_paid_failures_unless_the_provider_was_of_use_between_them():
    paid = Verdict(Outcome.INVALID, "", fault=DOWN, was_paid=True)
    won_though_cut_off = Verdict(Outcome.MERGED, "", fault=DOWN, was_paid=True)
    served = Verdict(Outcome.DISCARDED, "", was_paid=True)
    assert "529 Overloaded" in stop_after([paid], [paid], [paid]).message
    assert stop_after([paid, paid, paid], [paid, paid, paid]) is None
    assert stop_after([paid], [paid], [served], [paid], [paid]) is None
    assert stop_after([paid], [paid], [won_though_cut_off], [paid]) is None


def test_an_experiment_stops_on_free_failures_at_last():
    free = [Verdict(Outcome.INVALID, "", fault=DOWN)]
    assert stop_after(*[free] * 15) is None
    assert stop_after(*[free] * 16).reason == "provider_failing"
