"""The places of a route's requests, as pacers settle them in the database."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from django.db import connection
from django.db.models import F
from django.db.models.functions import Now

from control.fleet.request_places import PacedRequest, RequestLimits, settle
from control.models import RequestPlace, Route
from control.services import fleet
from runs.errors import ConfigError


def paced_route(**limits):
    return Route.objects.create(name="r", tier="t", **limits)


def asking(*keys):
    """The requests of one pacer, settled once."""
    requests = [PacedRequest(key) for key in keys]
    settle("r", requests)
    return requests


def held(requests):
    settle("r", requests)
    return [request.key for request in requests if request.is_held]


def end(request):
    request.has_ended = True
    settle("r", [request])


def let_pass(seconds):
    moments = ("asked_at", "alive_until", "counts_until")
    RequestPlace.objects.update(**{name: F(name) - timedelta(seconds=seconds) for name in moments})


@pytest.mark.parametrize(
    ("limits", "held", "in_the_minute", "room"),
    [
        (RequestLimits(), 9, 99, (3, "")),
        (RequestLimits(at_once=2), 1, 99, (1, "2 requests at once")),
        (RequestLimits(at_once=1), 4, 0, (0, "1 request at once")),
        (RequestLimits(per_minute=10), 9, 7, (3, "")),
        (RequestLimits(per_minute=10, at_once=5), 1, 8, (2, "10 requests a minute")),
        (RequestLimits(per_minute=10, at_once=5), 5, 8, (0, "5 requests at once")),
    ],
)
def test_the_tighter_limit_decides(limits, held, in_the_minute, room):
    assert limits.room(held=held, in_the_minute=in_the_minute, waiting=3) == room


def test_a_freed_place_goes_to_whoever_has_waited_longest_on_any_machine(db):
    route = paced_route(requests_at_once=1)
    (first,) = asking("first")
    there = asking("there")
    here = asking("here")
    retried = [PacedRequest("retried", waited=30)]
    assert held(retried) == []
    assert route.request_load == "1 of 1 at once · 3 waiting"
    end(first)
    assert held(here) + held(there) + held(retried) == ["retried"]
    end(retried[0])
    assert held(here) + held(there) == ["there"]


@pytest.mark.parametrize(("has_ended", "seconds"), [(True, 60), (False, 65)])
def test_a_request_counts_for_a_minute_from_when_it_has_surely_arrived(db, monkeypatch, has_ended, seconds):
    monkeypatch.setenv("PAWL_LEASE", "1h")
    paced_route(requests_per_minute=2)
    (first,) = asking("first")
    if has_ended:
        end(first)
    let_pass(30)
    later = asking("second", "third", "fourth")
    let_pass(seconds - 32)
    assert held(later) == ["second"]
    let_pass(2)
    assert held(later) == ["second", "third"]


def test_a_request_that_leaves_the_line_has_used_nothing(db):
    route = paced_route(requests_per_minute=5, requests_at_once=1)
    _, waiting = asking("first", "waiting")
    end(waiting)
    assert route.request_load == "1 of 1 at once · 1 of 5 in the last minute"
    let_pass(1)
    assert [place.key for place in RequestPlace.objects.spent(Now())] == ["waiting"]


def test_a_silent_pacers_places_are_free_after_their_lease_unless_another_takes_them_over(db):
    paced_route(requests_at_once=2)
    asking("lost", "taken over", "lost in line")
    let_pass(21)
    assert held([PacedRequest("taken over", is_held=True)]) == ["taken over"]
    assert held(asking("next", "last")) == ["next"]


def test_a_change_of_the_limits_reaches_those_that_wait(db):
    route = paced_route(requests_at_once=1)
    requests = asking("a", "b", "c")
    Route.objects.update(requests_at_once=2)
    assert held(requests) == ["a", "b"]
    route.delete()
    assert held(requests) == ["a", "b", "c"]


@pytest.mark.skipif(connection.vendor == "sqlite", reason="a database in memory has one thread")
def test_pacers_that_ask_at_once_share_the_limit(transactional_db):
    paced_route(requests_at_once=5)

    def ask(number):
        try:
            return asking(str(number))[0].is_held
        finally:
            connection.close()

    with ThreadPoolExecutor(16) as pacers:
        assert sum(pacers.map(ask, range(32))) == 5


def test_the_form_saves_the_limits_and_says_why_a_route_cannot_have_them(client, owner):
    given = {"name": "r", "tier": "t", "requests_per_minute": 50, "requests_at_once": 4}
    refused = client.post("/fleet/routes/new/", given | {"command": "agent"})
    assert "can't be paced" in refused.context["form"].errors["requests_per_minute"][0]
    client.post("/fleet/routes/new/", given | {"preset": "claude"})
    assert given.items() <= client.get("/api/v1/routes").json()["items"][0].items()
    assert "0 of 4 at once · 0 of 50 in the last minute" in client.get("/fleet/").text


@pytest.mark.parametrize("limit", [0, -1, 1.5, True, "many"])
def test_a_limit_is_a_count(owner, limit):
    with pytest.raises(ConfigError, match="requests_at_once"):
        fleet.save_route({"name": "r", "tier": "t", "agent": {"preset": "claude"}, "requests_at_once": limit}, by=owner)
