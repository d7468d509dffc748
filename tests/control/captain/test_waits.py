"""Whatever isn't moving says what it waits for."""

from datetime import UTC, datetime

import pytest
from django.utils import timezone

from control.captain import applying
from control.captain.snapshot import OpenAttempt
from control.captain.status import waits_of_attempts
from control.fleet import projector, scheduler
from control.models import Notice, Route, Worker
from control.services import experiments, fleet
from runs.card.records.packet import End, Kind, Report
from tests.support.missions import card


def waiting(card: str | None, waits_for: str, report: Report | None = None) -> OpenAttempt:
    return OpenAttempt(id=1, number=1, card=card, kind=Kind.WORK, waits_for=waits_for, report=report)


def test_like_waits_are_joined_and_an_attempt_that_has_reported_waits_for_nothing():
    attempts = [
        waiting("a", "a free seat"),
        waiting("a", "a free seat"),
        waiting(None, "room on the disk"),
        waiting("b", "a free seat"),
        waiting("c", ""),
        waiting("d", "the remote", Report(end=End.LOST)),
    ]
    assert waits_of_attempts(attempts) == ["“a”, “b” wait for a free seat", "the planner waits for room on the disk"]


def test_many_waits_stay_short():
    alike = waits_of_attempts([waiting(f"c{n}", "a free seat") for n in range(100)])
    unlike = waits_of_attempts([waiting(f"c{n}", f"label {n}") for n in range(100)])
    assert alike == ["“c0”, “c1”, “c2”, “c3”, “c4” and 95 more wait for a free seat"]
    assert unlike[4:] == ["“c4” waits for label 4", "others wait too, as their attempts' pages say"]


def add_route(bridge, **keys):
    agent = {"command": "true", "stdin": "prompt", "format": "claude"}
    fleet.save_route({"name": "r", "tier": "t", "agent": agent, **keys}, by=bridge.owner)


@pytest.mark.parametrize(
    ("worker", "at_first", "later", "words"),
    [
        ({"beat_at": None}, "active", "waiting", "a worker to come up"),
        ({"mode": "hold"}, "waiting", "waiting", "a worker (here is held)"),
        ({"mode": "drain"}, "active", "waiting", "a worker (here is draining)"),
        ({"is_short_of_disk": True}, "active", "waiting", "a worker (here is short of disk)"),
        ({"width": 0}, "waiting", "waiting", "a worker (here has a width of 0)"),
    ],
)
def test_a_card_that_no_worker_takes_says_why_and_tells_the_team_once(bridge, by_hand, worker, at_first, later, words):
    as_it_was = Worker.objects.values(*worker).get()
    Worker.objects.update(**worker)
    bridge.submit()
    by_hand.turn()
    assert bridge.mission.status == at_first
    assert bridge.mission.status_message == f"“a” waits for {words}"

    by_hand.turn(minutes=6)
    assert bridge.mission.status == later
    assert bridge.notices() == [("needs_you", "is waiting")]

    Worker.objects.update(**as_it_was)
    (attempt,) = by_hand.turn()
    assert attempt.waits_for == ""
    assert bridge.mission.status == "active"
    assert bridge.mission.status_message == ""


def test_a_seat_and_a_label_are_told_apart_also_on_the_page_and_in_the_api(bridge, by_hand, client):
    Worker.objects.update(width=1)
    bridge.submit(cards=["a", "b", "c", card("g", labels=["gpu"])])
    by_hand.turn()
    client.force_login(bridge.owner)
    expected = "“b”, “c” wait for a free seat on a worker; “g” waits for a worker labelled gpu"
    assert bridge.mission.status_message == expected
    assert bridge.notices() == [("needs_you", "waits for a worker")]
    assert client.get(f"/api/v1/attempts/{bridge.attempt(2).pk}").json()["waits_for"] == "a free seat on a worker"
    assert "It waits for a free seat on a worker" in client.get(bridge.attempt(2).get_absolute_url()).text


@pytest.mark.parametrize(
    ("columns", "status", "why"),
    [
        ({"enabled": False, "reason": "no credit"}, "waiting", "r is off: no credit"),
        (
            {"resting_until": datetime(2100, 1, 1, tzinfo=UTC), "reason": "529\nOverloaded"},
            "active",
            "r rests until 2100-01-01 00:00:00 UTC: 529 Overloaded",
        ),
        ({"starts_per_minute": 1}, "active", "r is at its limit of 1 a minute"),
        ({"limits": {"usd": 2}}, "waiting", "r has spent its budget for 24 hours, $2.00 of $2.00"),
    ],
)
def test_a_card_that_no_route_takes_says_why(bridge, by_hand, columns, status, why):
    add_route(bridge)
    bridge.submit({"tier": "t"})
    by_hand.report(by_hand.turn()[0], "stopped", halt="hold", usd=2)
    applying.run(bridge.mission.pk)
    Route.objects.update(**columns)
    assert by_hand.turn() == []
    assert bridge.mission.status == status
    assert bridge.mission.status_message.endswith(f"“a” waits for a route of the tier t ({why})")
    assert bridge.notices() == ([("needs_you", "is waiting")] if status == "waiting" else [])


@pytest.mark.parametrize(
    ("route", "limits", "words"),
    [
        ({"max_at_once": 1}, {}, "a route of the tier t (r is at its limit of 1 at once)"),
        ({"budget": {"usd": 5}}, {}, "a route of the tier t (other attempts hold the budget of r)"),
        ({}, {"usd": 5}, "a share of the mission's budget, which other attempts hold or have spent"),
    ],
)
def test_a_card_says_what_another_holds(bridge, by_hand, route, limits, words):
    add_route(bridge, **route)
    bridge.submit({"tier": "t"}, cards="ab", limits=limits)
    assert len(by_hand.turn()) == 1
    assert bridge.mission.status == "active"
    assert bridge.mission.status_message == f"“b” waits for {words}"


def test_a_queued_experiment_says_what_it_waits_for(bridge, by_hand, client):
    bridge.lab.experiment()
    Worker.objects.update(mode="hold")
    experiment = experiments.start(bridge.project.experiments.create(name="x"), by=bridge.owner)
    scheduler.assign_queued(timezone.now())
    projector.sync(experiment)
    client.force_login(bridge.owner)
    assert "It waits for a worker (here is held)" in client.get(experiment.get_absolute_url()).text
    assert Notice.objects.get().body == "It waits for a worker (here is held)."
