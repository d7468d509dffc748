"""What waiting for places means for an agent's limits and its ending."""

from datetime import timedelta
from types import SimpleNamespace

import pytest

from runs.agents.failures import Failure, Fault
from runs.attempt.pacing.delay import PacingDelay
from runs.attempt.pacing.settings import Pacing
from runs.attempt.pacing.tickets import Tickets
from runs.files.documents import now
from runs.process.shell import CommandResult

TIMED_OUT = Fault(Failure.PROVIDER_ERROR, "timed out")
SIGNED_OUT = Fault(Failure.AUTH, "401")


@pytest.fixture
def after(monkeypatch):
    """The delay and its stop reason after some seconds in which the agent's requests were held, or not."""

    def look(seconds, *held, **pacing):
        pacing = Pacing(route="r", **pacing)
        tickets = Tickets(pacing)
        tickets.open = [SimpleNamespace(held=SimpleNamespace(is_set=each.__bool__), since=0, what="x") for each in held]
        delay = PacingDelay(pacing, tickets)
        for clock in (1, 1 + seconds):
            monkeypatch.setattr("runs.attempt.pacing.delay.time", SimpleNamespace(monotonic=clock.__float__))
            stop_reason = delay.look()
        return delay, stop_reason

    return look


@pytest.mark.parametrize(
    ("held", "waited", "stood_still"), [((), 0, 0), ((True,), 0, 0), ((False,), 9, 9), ((True, False), 9, 0)]
)
def test_an_agent_stands_still_only_while_none_of_its_requests_is_served(after, held, waited, stood_still):
    delay, _ = after(9, *held)
    assert (delay.waited, delay.stood_still) == (waited, stood_still)


def test_waiting_gains_no_time_past_a_deadline(after):
    delay, _ = after(9, False, deadline=now() - timedelta(seconds=1))
    assert delay.stood_still == 0


def test_waiting_has_a_bound(after):
    delay, stop_reason = after(4 * 3600, False)
    assert stop_reason == "waited 4h in all for places on the route r"
    assert delay.fault(CommandResult(None, None, stop_reason), None).failure is Failure.RATE_LIMITED


@pytest.mark.parametrize(
    ("gave_up", "code", "told", "failure"),
    [
        (True, 1, None, Failure.RATE_LIMITED),
        (True, 0, TIMED_OUT, Failure.RATE_LIMITED),
        (True, 1, SIGNED_OUT, Failure.AUTH),
        (True, 0, None, None),
        (True, None, TIMED_OUT, Failure.PROVIDER_ERROR),
        (False, 1, TIMED_OUT, Failure.PROVIDER_ERROR),
    ],
)
def test_a_program_that_gave_up_waiting_blames_no_provider(gave_up, code, told, failure):
    tickets = Tickets(Pacing(route="r"))
    tickets.last_was_given_up = gave_up
    fault = PacingDelay(Pacing(route="r"), tickets).fault(CommandResult(None, code), told)
    assert (fault and fault.failure) == failure


def test_an_agent_that_went_around_the_proxy_is_pointed_out(after):
    delay, _ = after(9)
    assert "sent no request through the proxy" in delay.summary(CommandResult(None, 0))
