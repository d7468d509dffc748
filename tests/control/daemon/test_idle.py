"""Work that has to wait leaves the engine idle, and starts on the first tick after it can."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from control.fleet import heartbeat
from control.models import Attempt, Route, Worker
from control.services import experiments, fleet
from tests.support.missions import DONE, WRITE, card


def assert_idle(engine):
    engine.tick()  # the captain notes what the mission waits for
    with CaptureQueriesContext(connection) as queries:
        answers = [engine.tick() for _ in range(3)]
    statements = [query["sql"].rpartition(";\n")[2] for query in queries]  # without PostgreSQL's time limits
    assert [sql for sql in statements if not sql.startswith("SELECT") or "FOR UPDATE" in sql] == []
    assert answers == [False, False, False]


def add_route(bridge, **keys):
    agent = {"command": f"{WRITE}; {DONE}", "stdin": "prompt", "format": "claude"}
    fleet.save_route({"name": "r", "tier": "t", "agent": agent, **keys}, by=bridge.owner)


# Each of these makes a card wait, and returns what ends the wait.


def for_a_label(bridge):
    bridge.submit(cards=[card("a", labels=["gpu"])])
    return lambda: Worker.objects.update(labels=["gpu"])


def for_a_seat(bridge):
    Worker.objects.update(width=0)
    bridge.submit()
    return lambda: Worker.objects.update(width=1)


def for_a_route(bridge):
    add_route(bridge)
    bridge.submit({"tier": "t"})
    Route.objects.update(enabled=False)
    return lambda: Route.objects.update(enabled=True)


def for_a_routes_budget(bridge):
    add_route(bridge, budget={"tokens": 100})
    bridge.submit({"tier": "t"})
    now = timezone.now()
    spent = bridge.mission.attempts.create(
        number=99, route="r", started_at=now, dealt_at=now, ended_at=now, charged_tokens=100
    )
    return spent.delete


@pytest.mark.parametrize("wait", [for_a_label, for_a_seat, for_a_route, for_a_routes_budget])
def test_a_card_that_waits(bridge, wait):
    heartbeat.join(None, is_built_in=True)
    end_the_wait = wait(bridge)
    bridge.engine.tick()

    assert_idle(bridge.engine)
    assert Attempt.objects.queued().count() == 1

    end_the_wait()
    assert bridge.engine.tick()
    assert Attempt.objects.queued().count() == 0
    assert bridge.settle() == "completed"


def test_an_experiment_that_waits(bridge):
    bridge.lab.experiment()
    bridge.engine.tick()
    Worker.objects.update(mode="hold")
    experiment = experiments.start(bridge.project.experiments.create(name="x"), by=bridge.owner)

    assert_idle(bridge.engine)

    Worker.objects.update(mode="open")
    assert bridge.engine.tick()
    experiment.refresh_from_db()
    assert experiment.status in ("running", "finished")
