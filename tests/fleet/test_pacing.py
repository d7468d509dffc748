"""A route's places, when a worker, its whole machine or the database goes away."""

import threading
import time

import pytest

from tests.support.lab import wait_for
from tests.support.missions import DONE, WRITE
from tests.support.pacing import CALL, Endpoint, attempts, await_waiting, outcomes, processes_of, route, submit

pytestmark = pytest.mark.slow


@pytest.fixture
def model():
    with Endpoint() as endpoint:
        yield endpoint


def start_two_agents(fleet, model):
    """One on each worker, on a route with one place. Returns the worker whose agent holds it."""
    for name in ("one", "two"):
        fleet.join(name, "--width", "1")
    fleet.server.post("routes", route(f"{CALL} && {WRITE} && {DONE}", model.url, requests_at_once=1))
    submit(fleet.server, cards=["a", "b"])
    await_waiting(fleet.server, "1 request at once")
    wait_for(lambda: model.requests)
    # The rows follow the runners, so the holder's may still say that it waits.
    return wait_for(lambda: [each["worker"] for each in attempts(fleet.server) if not each["waits_for"]])[0]


@pytest.mark.parametrize("killed", ["the worker alone", "its machine"])
def test_a_dead_workers_place_is_freed(fleet, model, killed):
    model.think = lambda handler: len(model.requests) == 1 and handler.wait_for_hang_up()
    holder = start_two_agents(fleet, model)
    doomed = processes_of(fleet.lab.base / f"home-{holder}") if killed == "its machine" else [fleet.workers[holder]]
    for process in doomed:
        process.kill()
    assert sorted(outcomes(fleet.server)) == ["complete", "complete", "lost"]
    assert model.tally.most_at_once == 1


def test_a_place_is_kept_while_the_database_is_away_for_longer_than_its_lease(fleet, model):
    may_answer = threading.Event()
    model.think = lambda handler: may_answer.wait(90)
    start_two_agents(fleet, model)
    fleet.postgres.control("stop")
    wait_for(lambda: any("the database" in file.read_text() for file in fleet.lab.base.rglob("waiting.json")))
    time.sleep(6)
    fleet.postgres.control("start")
    wait_for(lambda: any("at once" in file.read_text() for file in fleet.lab.base.rglob("waiting.json")))
    may_answer.set()
    assert outcomes(fleet.server) == ["complete", "complete"]
    assert model.tally.most_at_once == 1
