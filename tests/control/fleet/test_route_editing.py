"""Changing a part of a route, through its form or the API."""

import pytest

from control.models import Route
from control.services import fleet

ENV = {"KEY": "sk-very-secret", "OTHER": "1"}
FIELDS = {"name": "r", "tier": "t", "command": "agent"}


@pytest.fixture
def route(owner):
    agent = {"command": "agent", "stdin": "prompt", "env": ENV}
    return fleet.save_route({"name": "r", "tier": "t", "agent": agent, "max_at_once": 3}, by=owner)


def form_url(route):
    return f"/fleet/routes/{route.pk}/"


def patch(client, route, **body):
    return client.patch(f"/api/v1/routes/{route.pk}", body, content_type="application/json")


@pytest.mark.parametrize(
    ("typed", "env"),
    [
        ({}, ENV),
        ({"env": "KEY\r\nOTHER"}, ENV),
        ({"env": ""}, {}),
        ({"env": "KEY\n\nexport NEW = 'a=b' \nOTHER="}, {"KEY": ENV["KEY"], "NEW": "a=b", "OTHER": ""}),
        ({"env": 'JSON={"a": "b"}'}, {"JSON": '{"a": "b"}'}),
    ],
)
def test_the_form_keeps_sets_and_removes_variables(client, route, typed, env):
    assert client.post(form_url(route), FIELDS | typed).status_code == 302
    assert Route.objects.get().agent.env == env


def test_the_form_shows_no_value_and_lets_a_command_be_paced(client, route):
    page = client.get(form_url(route)).text
    assert "KEY\nOTHER</textarea>" in page
    assert ENV["KEY"] not in page
    for line in ("UNKNOWN", "https://example.com"):
        refused = client.post(form_url(route), FIELDS | {"env": f"KEY\n{line}"})
        assert "Variable 2 needs a name and a value" in refused.text
        assert ENV["KEY"] not in refused.text
    client.post(form_url(route), FIELDS | {"env": "OPENAI_BASE_URL=https://example.com", "requests_at_once": 2})
    assert Route.objects.get().requests_at_once == 2


def test_a_patch_changes_the_limits_that_it_names_and_leaves_the_route_off(client, route):
    patch(client, route, enabled=False)
    changed = patch(client, route, starts_per_minute=40).json()
    assert [changed[key] for key in ("status", "starts_per_minute", "max_at_once")] == ["off", 40, 3]
    changed = patch(client, route, max_at_once=None, enabled=True).json()
    assert [changed[key] for key in ("status", "starts_per_minute", "max_at_once")] == ["up", 40, None]
    assert Route.objects.get().agent.env == ENV


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ({"requests_per_minute": 40, "enabled": False}, "can't be paced"),
        ({"requests_at_once": True}, "requests_at_once"),
        ({"max_at_once": 0}, "max_at_once"),
        ({"tier": "other"}, "Nothing to change"),
    ],
)
def test_a_refused_patch_changes_nothing(client, route, body, words):
    before = list(Route.objects.values())
    refused = patch(client, route, **body)
    assert refused.status_code == 422
    assert words in refused.json()["detail"]
    assert list(Route.objects.values()) == before
