"""Experiments that draw routes, with real runners and a real route desk."""

import time

import pytest

from tests.support.either_kind import costs, refused
from tests.support.lab import LOWER, wait_for
from tests.support.missions import until
from tests.support.pacing import CALL, Endpoint, route

pytestmark = pytest.mark.slow
WORSE = "echo 200 > value.txt"


def add_route(server, name, tier, command, **keys):
    agent = {"command": command, "stdin": "prompt", "format": "claude"}
    server.http.post("/api/v1/routes", json={"name": name, "tier": tier, "agent": agent, **keys}).raise_for_status()


def notes(lab):
    return [event["message"] for event in lab.lines("events.jsonl") if event.get("message")]


def test_a_plateau_moves_the_run_up_with_no_server_and_each_route_is_charged(lab, serve):
    server = serve()
    add_route(server, "small", "cheap", f"{WORSE}; {costs(0.1)}")
    add_route(server, "large", "strong", f"cat > $OUT/prompt; {LOWER}; {costs(1)}")
    server.kill()
    lab.commit({".pawl/project.toml": 'roles.worker.tiers = ["cheap", "strong"]\n'})
    lab.experiment(None, n=3, iteration={"patience": 2})

    records = lab.run()

    assert [record["route"] for record in records] == ["small", "small", "large"]
    assert lab.outcomes() == ["discarded", "discarded", "merged"]
    assert "Moved up from the tier cheap to strong after no gain in 2 attempts in a row." in notes(lab)
    assert "discarded" in lab.noted("prompt")
    server.start()
    server.until(status="finished")
    assert {each["name"]: each["usd"] for each in server.get("spend")["routes"]} == {"small": 0.2, "large": 1}
    assert "Moved up from the tier cheap" in server.http.get("/experiments/1/").text


def test_a_providers_fault_goes_to_the_tiers_next_route_and_moves_nothing_up(lab, serve):
    server = serve()
    add_route(server, "broken", "cheap", refused(401, "invalid x-api-key", usd=0))
    add_route(server, "spare", "cheap", f"{LOWER}; {costs(0.1)}")
    add_route(server, "large", "strong", f"{LOWER}; {costs(1)}")
    lab.experiment(None, agent={"tiers": ["cheap", "strong"]}, iteration={"patience": 1})

    assert [record["route"] for record in lab.run()] == ["broken", "spare"]
    assert [route["status"] for route in server.get("routes")["items"]] == ["off", "up", "up"]


def test_a_routes_places_and_budget_hold_across_experiments_and_lanes(lab, serve):
    server = serve()
    command = f"echo >> $OUT/starts; {until('go')}; {LOWER}; {costs(1)}"
    add_route(server, "small", "cheap", command, max_at_once=1, budget={"usd": 1})
    lab.experiment(None, name="first", agent={"tier": "cheap"}, n=2, iteration={"parallel": 2})
    first = lab.spawn("run", "first")
    wait_for((lab.out / "starts").exists)
    lab.experiment(None, agent={"tier": "cheap"})
    second = lab.spawn("run", "x")
    wait_for(lambda: (lab.folder / "events.jsonl").exists() and "its limit of 1 at once" in str(notes(lab)))

    (lab.out / "go").touch()

    wait_for(lambda: "has spent its budget for 24 hours" in (lab.folder / "waiting.json").read_text(), timeout=90)
    lab.pawl("stop", "x")
    lab.pawl("stop", "first")
    assert first.wait(60) == 0
    assert second.wait(60) == 0
    assert (lab.out / "starts").read_text() == "\n"


def test_lanes_on_a_paced_route_take_turns_with_no_server(lab, serve):
    with Endpoint() as model:
        model.think = lambda handler: time.sleep(0.2)
        both_have_started = "echo >> $OUT/starts; until test $(wc -l < $OUT/starts) = 2; do sleep 0.05; done"
        server = serve()
        server.post("routes", route(f"{both_have_started}; {CALL} && {CALL} && {LOWER}", model.url, requests_at_once=1))
        server.kill()
        lab.experiment(None, n=2, agent={"tier": "paced"}, iteration={"parallel": 2})
        lab.run()
    assert len(model.requests) == 4
    assert model.tally.most_at_once == 1


@pytest.mark.parametrize(
    ("agent", "tables", "complaint"),
    [
        ({"tiers": ["plain", "strnog"]}, {}, "agent.tiers: no route has the tier strnog"),
        ({"tier": "plain"}, {"budget": {"usd": 5}}, "on the route script, a plain command reports no usage"),
    ],
)
def test_a_ladder_that_cannot_work_is_refused_before_anything_runs(lab, serve, agent, tables, complaint):
    route = {"name": "script", "tier": "plain", "agent": {"command": LOWER, "stdin": "prompt"}}
    serve().http.post("/api/v1/routes", json=route).raise_for_status()
    lab.experiment(None, agent=agent, **tables)
    assert complaint in lab.pawl("run", "x", code=1).stderr
    assert not (lab.folder / "state.json").exists()
