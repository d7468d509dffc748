"""List prices, from the outside: where they are shown as estimates, and where their lack is said."""

import pytest

from control.models import Route
from tests.support.lab import replay
from tests.support.missions import DONE, WRITE, definition

UNPRICED = {"command": f"{WRITE}; {DONE}", "stdin": "prompt", "format": "opencode", "model": "local/home-made"}
WARNING = "No price is known for the model 'local/home-made'"


@pytest.mark.slow
def test_a_cost_by_the_list_prices_is_an_estimate_everywhere(bridge, client):
    worker = {"command": f"{WRITE}; {DONE}; {replay('codex/success')}", "format": "codex", "model": "gpt-5-codex"}
    assert bridge.run(worker, limits={"usd": 1}) == "completed"
    client.force_login(bridge.owner)

    [run] = client.get("/api/v1/runs").json()["items"]

    assert run["usd"] == pytest.approx((3000 * 1.25 + 600 * 0.125 + 150 * 10) / 1e6)
    assert run["cost_basis"] == "estimated"
    assert client.get("/api/v1/spend").json()["total"]["cost_basis"] == "estimated"
    for page in ("/", "/runs/", "/attempts/", "/spend/"):
        assert "\N{ALMOST EQUAL TO}$0.0053" in client.get(page).text, page


@pytest.mark.slow
def test_an_experiment_warns_of_a_missing_price(lab):
    lab.experiment(agent={"format": "opencode", "model": "local/home-made"}, budget={"attempt_usd": 1})
    assert WARNING in lab.pawl("run", "x").stderr


@pytest.mark.slow
def test_a_mission_warns_of_a_missing_price(lab):
    (lab.base / "mission.toml").write_text(definition(UNPRICED, limits={"attempt_usd": 1}))
    assert WARNING in lab.pawl("mission", "run", "../mission.toml").stderr


def test_a_route_keeps_its_flags_and_warns_of_a_missing_price(bridge, client):
    client.force_login(bridge.owner)
    fields = {"name": "r", "tier": "t", "preset": "opencode", "model": "local/home-made", "usd": "5"}
    assert "No closing quotation" in client.post("/fleet/routes/new/", fields | {"args": "--title 'a"}).text

    page = client.post("/fleet/routes/new/", fields | {"args": "--title 'a b'"}, follow=True).text

    assert "No price is known" in page
    assert Route.objects.get().agent.args == ["--title", "a b"]
    assert WARNING in client.get("/api/v1/routes").text
