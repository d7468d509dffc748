"""Scripted agents on a paced route, with a real server, pacer and runners."""

import threading
import time

import pytest

from tests.support.asking import asked_or
from tests.support.lab import wait_for
from tests.support.missions import DONE, WRITE
from tests.support.pacing import CALL, Endpoint, attempts, await_waiting, outcomes, processes_of, route, submit

pytestmark = pytest.mark.slow


@pytest.fixture
def model():
    with Endpoint() as endpoint:
        yield endpoint


def test_waiting_is_shown_and_spends_neither_time_limit(lab, serve, model):
    lab.env["HTTP_PROXY"] = lab.env["http_proxy"] = model.url  # which the agent must not use to reach Pawl's
    server = serve()
    paced = route(f"{CALL} && {CALL} && {WRITE} && {DONE}", model.url, agent={"idle_timeout": "3s"})
    server.post("routes", paced | {"requests_per_minute": 1})
    submit(server, limits={"attempt_timeout": "4s"})
    await_waiting(server, "a place on the route r, which is at its limit of 1 request a minute")
    time.sleep(5)
    assert len(model.requests) == 1
    server.post("routes", paced | {"requests_per_minute": 2})
    assert outcomes(server) == ["complete"]
    assert [target for _, target, _, _ in model.requests] == [f"{model.url}/v1/messages"] * 2
    assert "for places on the route r" in str(server.get("attempts/1/events"))


def test_a_question_says_that_it_waits_for_a_place(serve, model):
    server = serve()
    work = asked_or(f"{CALL} > /dev/null && echo Because.", f"{CALL} && {WRITE} && {DONE}")
    server.post("routes", route(work, model.url, requests_per_minute=1))
    submit(server)
    assert outcomes(server) == ["complete"]

    server.post("attempts/1/ask", {"text": "Why?"}, code=201)

    waits = "It waits for a place on the route r, which is at its limit of 1 request a minute."
    wait_for(lambda: server.get("inquiries/1")["note"] == waits)
    server.post("routes", route(work, model.url, requests_per_minute=2))
    wait_for(lambda: server.get("inquiries/1")["ended_at"])
    assert [server.get("inquiries/1")[key] for key in ("state", "note")] == ["answered", ""]


def test_agents_stay_paced_without_the_server_and_then_without_the_pacer(lab, serve, model):
    may_answer = threading.Semaphore(0)
    model.think = lambda handler: may_answer.acquire(timeout=60)
    server = serve()
    server.post("routes", route(f"{CALL} && {WRITE} && {DONE}", model.url, requests_at_once=1))
    submit(server, cards=["a", "b", "c"])
    await_waiting(server, "1 request at once", agents=2)
    server.kill()
    may_answer.release()
    wait_for(lambda: len(model.requests) == 2)

    (pacer,) = processes_of(lab.home, "control.cli.pacer")
    pacer.kill()
    wait_for(lambda: any("this machine's pacer" in file.read_text() for file in lab.home.rglob("waiting.json")))
    server.start()
    wait_for(lambda: any("at once" in file.read_text() for file in lab.home.rglob("waiting.json")))
    may_answer.release(2)
    assert outcomes(server) == ["complete"] * 3
    assert model.tally.most_at_once == 1


def test_a_killed_runners_place_is_freed_at_once(lab, serve, model):
    lab.env["PAWL_LEASE"] = "1h"
    model.think = lambda handler: len(model.requests) == 1 and handler.wait_for_hang_up()
    server = serve()
    server.post("routes", route(f"{CALL} && {WRITE} && {DONE}", model.url, requests_at_once=1))
    submit(server)
    wait_for(lambda: model.requests)
    (runner,) = processes_of(lab.home, "runs.card")
    runner.kill()
    assert outcomes(server)[-1] == "complete"
    assert model.tally.most_at_once == 1


def test_a_program_that_gives_up_waiting_is_said_to_have(serve, model):
    server = serve()
    server.post("routes", route(f"{CALL} && {CALL} --max-time 1", model.url, requests_per_minute=1))
    submit(server)
    ended = wait_for(lambda: [attempt for attempt in attempts(server) if attempt["outcome"]])[0]
    assert ended["failure"] == "rate_limited"
    assert "gave up waiting for a place on the route r. Raise" in ended["notes"]


def test_an_agent_that_its_worker_cannot_pace_never_starts(lab, serve, model):
    lab.env["CLAUDE_CODE_USE_BEDROCK"] = "1"
    server = serve()
    server.post("routes", route("touch $OUT/started", model.url, agent={"format": "claude"}, requests_at_once=1))
    submit(server)
    ended = wait_for(lambda: [attempt for attempt in attempts(server) if attempt["outcome"]])[0]
    assert "The route r: the agent's requests can't be paced: with CLAUDE_CODE_USE_BEDROCK" in ended["notes"]
    assert not (lab.out / "started").exists()
