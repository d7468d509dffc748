"""The decisions that both kinds of attempt share."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs.agents.budget import Caps
from runs.agents.failures import Failure
from runs.agents.usage import Charge
from runs.attempt.back_off import retry_at
from runs.attempt.budget_share import Funds, unspent
from runs.attempt.path_rules import PathRule, PathRules, Violation

NOW = datetime(2030, 1, 1, tzinfo=UTC)


@pytest.mark.parametrize(
    ("cap", "spent", "max_charge", "held", "stops_mid_run", "room"),
    [
        (None, 5, 5, [], False, 8),
        (1, 0, 0, [], True, 8),
        (1, 0, 0, [], False, 1),  # nothing says yet what one costs
        (1, 0, 0, [0.5], False, 0),
        (1, 0.1, 0.3, [], False, 3),
        (1, 0.1, 0.3, [0.3], True, 2),
        (1, 0.95, 0.95, [], False, 1),
        (1, 0.6, 0.3, [0.2], True, 0),  # too little for a whole attempt waits for the others' change
        (1, 0, 0, [1 / 3] * 3, True, 0),
        (1, 1, 0.1, [], True, 0),
    ],
)
def test_how_many_attempts_a_budget_has_room_for(cap, spent, max_charge, held, stops_mid_run, room):
    funds = Funds(Caps(usd=cap), Charge(usd=spent), Charge(usd=max_charge), [Charge(usd=usd) for usd in held])
    assert funds.room_for(8, stops_mid_run=stops_mid_run) == room


@given(st.integers(1, 10_000), st.booleans(), st.lists(st.tuples(st.integers(1, 8), st.floats(0, 1)), max_size=20))
def test_the_allowances_in_flight_never_exceed_what_is_left(cap, stops_mid_run, turns):
    """At each turn some attempts want to start, and the oldest ends, having used a part of its allowance."""
    spent, max_charge, in_flight = Charge(), Charge(), []
    for wanted, part in turns:
        funds = Funds(Caps(tokens=cap), spent, max_charge, [unspent(caps, Charge()) for caps in in_flight])
        if room := funds.room_for(wanted, stops_mid_run=stops_mid_run):
            in_flight += [funds.share(room)] * room
        assert sum(caps.tokens for caps in in_flight) <= cap - spent.tokens
        assert in_flight or spent.tokens == cap
        if in_flight:
            charge = Charge(tokens=int(in_flight.pop(0).tokens * part))
            spent, max_charge = spent + charge, max_charge | charge


@pytest.mark.parametrize(
    ("failure", "resets_at", "in_a_row", "until"),
    [
        (Failure.PROVIDER_ERROR, None, 1, NOW + timedelta(seconds=5)),
        (Failure.RATE_LIMITED, None, 3, NOW + timedelta(seconds=20)),
        (Failure.PROVIDER_ERROR, None, 5000, NOW + timedelta(minutes=10)),
        (Failure.RATE_LIMITED, NOW + timedelta(hours=5), 1, NOW + timedelta(hours=5)),
        (Failure.OUT_OF_CREDIT, NOW + timedelta(hours=5), 1, None),
    ],
)
def test_when_a_failing_provider_is_tried_again(failure, resets_at, in_a_row, until):
    assert retry_at(failure, resets_at, in_a_row, NOW) == until


def test_a_path_counts_under_the_gravest_rule_that_it_breaks():
    rules = PathRules(allowed=["src"], denied=["src/secret"], protected=["check.sh"])
    assert rules.violations(["docs/a.md", "check.sh", "src/a.py", "src/secret/key"]) == [
        Violation(PathRule.DENIED, ["src/secret/key"]),
        Violation(PathRule.PROTECTED, ["check.sh"]),
        Violation(PathRule.OUTSIDE, ["docs/a.md"]),
    ]
