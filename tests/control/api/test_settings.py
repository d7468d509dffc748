"""Changing workers, routes, destinations and a password through the API."""

from django.contrib.auth import authenticate

from control.fleet import heartbeat
from control.models import Worker


def test_a_worker_is_changed_and_forgotten_only_once_it_is_down(api):
    worker = f"workers/{heartbeat.join('far', is_built_in=False).pk}"
    changed = api(f"PATCH {worker}", {"width": 3, "labels": ["gpu"], "mode": "hold"})
    assert (changed["width"], changed["labels"], changed["status"]) == (3, ["gpu"], "held")
    api(f"DELETE {worker}", code=409)
    Worker.objects.update(beat_at=None)
    api(f"DELETE {worker}", code=204)
    assert api("GET workers")["items"] == []


def test_a_route_is_replaced_by_name_switched_off_and_removed(api):
    given = {"name": "r", "tier": "t", "agent": {"command": "true {prompt_file}", "env": {"KEY": "hush"}}}
    made, replaced = api("POST routes", given), api("POST routes", given | {"max_at_once": 2})
    assert (replaced["id"], replaced["max_at_once"], "hush" in str(replaced)) == (made["id"], 2, False)
    assert api(f"PATCH routes/{made['id']}", {"enabled": False})["status"] == "off"
    api(f"DELETE routes/{made['id']}", code=204)
    assert api("GET routes")["items"] == []


def test_a_destination_keeps_what_a_change_leaves_out(api):
    routes = "notifications/destinations"
    made = api(f"POST {routes}", {"name": "chat", "url": "json://127.0.0.1/hook"}, code=201)
    assert api(f"PATCH {routes}/{made['id']}", {"kinds": ["failed"]}) == made | {"kinds": ["failed"]}
    api(f"DELETE {routes}/{made['id']}", code=204)
    assert api(f"GET {routes}")["items"] == []


def test_a_password_is_changed_only_with_the_current_one_and_the_session_stays(api, rf):
    old, new = "correct horse battery", "a staple in the stable"
    api("POST me/password", {"password": old}, code=204)
    api("POST me/password", {"password": new, "current": "a wrong guess"}, code=422)
    api("POST me/password", {"password": new, "current": old}, code=204)
    assert [bool(authenticate(rf.get("/"), username="owner", password=each)) for each in (old, new)] == [False, True]
