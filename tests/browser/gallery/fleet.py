"""Real workers on PostgreSQL, and routes, in each of their states."""

from contextlib import closing, contextmanager

from tests.browser.gallery.camera import Shot, press, unfold
from tests.support.fleet import Fleet
from tests.support.lab import Lab, replay, wait_for
from tests.support.missions import card
from tests.support.pacing import CALL, Endpoint, attempts, route, submit

WORKERS = {
    "build-1": {},
    "build-2": {"mode": "hold"},
    "gpu-runner-in-the-second-rack.internal.example.com": {
        "floor_gb": 50_000,
        "labels": ["gpu", "cuda-12", "large-disk"],
    },
    "laptop": {},
}
ROUTES = {
    "limited": {"command": f"{replay('claude/usage_limit')} | sed 's/been reached/&. Try again in 2 hours/'; exit 1"},
    "signed-out": {"command": f"{replay('claude/http_401')}; exit 1"},
    "a-scripted-agent-with-a-long-name-for-the-hard-cards": {"command": f"{replay('claude/success')}; sleep 3000"},
}


@contextmanager
def tour(folder):
    with closing(Fleet(Lab(folder), lease="10s")) as fleet:
        yield fleet.server, _shots(fleet, fleet.server)


def _shots(fleet, server):
    yield Shot("no-workers", "/fleet/")
    for pk, (name, settings) in enumerate(WORKERS.items(), 1):
        fleet.join(name)
        server.http.patch(f"/api/v1/workers/{pk}", json=settings).raise_for_status()
    fleet.workers["laptop"].kill()
    wait_for(lambda: fleet.items("workers")[-1]["status"] == "down")
    for name, agent in ROUTES.items():
        limits = {"budget": {"usd": 50, "attempt_usd": 3}, "max_at_once": 6}
        agent = {**agent, "format": "claude", "stdin": "prompt"}
        server.post("routes", {"name": name, "tier": "strong", "agent": agent, **limits})
    fleet.submit({"tier": "strong"}, cards=["anywhere", card("train", labels=["gpu"])], title="Train the ranking model")
    wait_for(lambda: fleet.items("routes")[1]["status"] == "off")
    assert [route["status"] for route in fleet.items("routes")] == ["resting", "off", "up"]
    yield Shot("page", "/fleet/")
    yield Shot("page-settings", "/fleet/", unfold)
    yield Shot("page-viewer", "/fleet/", who=_viewer(fleet.lab))
    yield Shot("route", "/fleet/routes/3/")
    yield Shot("route-refused", "/fleet/routes/3/", press("Save route", usd="-1"), 422)
    yield Shot("mission", "/missions/1/")
    yield from _paced(server)


def _paced(server):
    """A route with one place, for which the second of two agents waits."""
    with Endpoint() as model:
        model.reply = lambda handler: handler.wait_for_hang_up()
        limits = {"requests_per_minute": 50, "requests_at_once": 1}
        saved = server.post("routes", route(CALL, model.url, name="gateway", **limits))
        mission = submit(server, cards=["parse", "print"], title="Two agents on one place")
        waiting = wait_for(lambda: [each for each in attempts(server, mission) if "at once" in each["waits_for"]])
        yield Shot("paced", "/fleet/")
        yield Shot("paced-mission", f"/missions/{mission}/")
        yield Shot("paced-attempt", f"/attempts/{waiting[0]['id']}/")
        refused = press("Save route", command="ANTHROPIC_BASE_URL=x agent")
        yield Shot("paced-refused", f"/fleet/routes/{saved['id']}/", refused, 422)


def _viewer(lab):
    lab.pawl("user", "add", "viewer", "--role", "viewer")
    return "viewer"
