"""The real programs behind the pacing proxy, counted by the model's server."""

import json
import time
from contextlib import closing

import pytest

from tests.agents.programs import APIS, KEY, tokens_of
from tests.support.fleet import Fleet
from tests.support.lab import wait_for
from tests.support.models import Say, Shell
from tests.support.pacing import CountingModels, attempts, await_waiting, outcomes, submit

AGENTS = {name: {"preset": name} for name in APIS} | {
    "opencode": {"preset": "opencode", "model": "anthropic/claude-sonnet-4-5"}
}
STEPS = (Shell("echo $PAWL_CARD > $PAWL_CARD.txt"), Shell("true"), Say('{"result": "phase_complete"}'))


@pytest.fixture
def models():
    with CountingModels() as server:
        yield server


def save_route(server, agent, **limits):
    server.post("routes", {"name": "r", "tier": "paced", "agent": agent, **limits})


def check_that_it_waits_at_the_limit(server, models, agent):
    save_route(server, agent, requests_per_minute=2)
    submit(server)
    await_waiting(server, "2 requests a minute")
    assert len(models.exchanges) <= 2
    save_route(server, agent, requests_per_minute=100)
    assert outcomes(server) == ["complete"]


@pytest.mark.parametrize("name", APIS)
def test_each_program_goes_through_the_proxy_from_the_sandbox(models, connect, serve, name):
    models.script(connect(name), *STEPS)
    server = serve()
    check_that_it_waits_at_the_limit(server, models, AGENTS[name] | {"sandbox": True})
    assert tokens_of(attempts(server)[0]) == models.billed()


def test_codex_with_its_built_in_provider_is_paced(lab, models, connect, serve):
    models.script(connect("codex"), *STEPS)
    (lab.base / ".codex/config.toml").write_text(f"openai_base_url = {json.dumps(models.url + '/v1')}")
    check_that_it_waits_at_the_limit(serve(), models, {"preset": "codex", "env": {"CODEX_API_KEY": KEY}})


def test_gemini_outwaits_its_own_timeout_and_no_minute_is_overfull(models, connect, serve):
    """It gives a request up after 60 s, and has no retries here."""
    models.script(connect("gemini"), *STEPS)
    server = serve()
    agent = {"preset": "gemini", "model": "flash", "idle_timeout": "50s"}
    save_route(server, agent, requests_per_minute=1)
    models.think = lambda: time.sleep(2)
    submit(server)
    wait_for(lambda: len(models.tally.arrivals) == 2, 120)
    assert models.tally.most_in_a_minute == 1
    save_route(server, agent, requests_per_minute=100)
    assert outcomes(server) == ["complete"]


def test_two_workers_keep_to_the_limits_and_would_not_without_them(lab, models, connect):
    models.script(connect("claude"), *STEPS)
    tally = models.tally

    def all_wait_for_the_minute():
        running = [attempt for attempt in attempts(server) if not attempt["outcome"]]
        return running and all(attempt["waits_for"].endswith("a minute") for attempt in running)

    with closing(Fleet(lab)) as fleet:
        server = fleet.server
        for name in ("one", "two"):
            fleet.join(name, "--width", "2")
        models.think = lambda: time.sleep(1)
        save_route(server, AGENTS["claude"], requests_per_minute=7, requests_at_once=2)
        submit(server, cards=list("abcd"))
        wait_for(all_wait_for_the_minute, 120)
        assert {attempt["worker"] for attempt in attempts(server)} == {"one", "two"}
        assert tally.most_in_a_minute <= 7
        save_route(server, AGENTS["claude"], requests_at_once=2)
        assert outcomes(server) == ["complete"] * 4
        assert tally.most_at_once <= 2

        models.think = lambda: wait_for(lambda: tally.most_at_once > 2)
        tally.arrivals.clear()
        save_route(server, AGENTS["claude"])
        assert outcomes(server, submit(server, cards=list("efgh"))) == ["complete"] * 4
        assert tally.most_at_once > 2
        assert tally.most_in_a_minute > 7
