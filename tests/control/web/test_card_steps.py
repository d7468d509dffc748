"""Writing and reading a card's steps: in its form, through the API, and in a plan."""

import html
import re

import pytest

from runs.card.records.packet import End
from tests.support.card_steps import in_steps, step
from tests.support.missions import card

BRIEF = 'Say "<b>hi</b>" in C:\\new.\nThen stop.'
TREE = in_steps(step("group", step("one", brief=BRIEF, paths=["src"])), "two")


def test_the_form_keeps_changes_and_refuses_steps(bridge, client):
    bridge.submit(cards=[TREE])
    client.force_login(bridge.owner)
    url = f"/cards/{bridge.card().pk}/edit/"
    steps = bridge.card().spec.steps
    shown = re.search(r'name="steps"[^>]*>(.*?)</textarea>', client.get(url).text, re.DOTALL)[1]

    for fields in ({"steps": html.unescape(shown).replace("\n", "\r\n")}, {}):
        assert client.post(url, {"title": "New", **fields}).status_code == 302
        assert bridge.card().spec.steps == steps

    for text, words in (("key = 'x'", "Begin each step"), ("[[steps]", "not valid TOML"), ("[[steps]]", "missing")):
        refusal = client.post(url, {"title": "New", "steps": text})
        assert refusal.status_code == 422
        assert words in refusal.text

    assert client.post(url, {"title": "New", "steps": ""}).status_code == 302
    assert bridge.card().spec.steps == []


def test_the_api_adds_edits_and_shows_steps(bridge, client):
    bridge.submit(cards=["b"])
    client.force_login(bridge.owner)
    as_json = {"content_type": "application/json"}

    added = client.post(f"/api/v1/missions/{bridge.mission.pk}/cards", TREE, **as_json).json()
    url = f"/api/v1/cards/{added['id']}"
    renamed = client.patch(url, {"title": "New"}, **as_json).json()

    assert renamed["spec"]["steps"] == added["spec"]["steps"]
    (inner,) = renamed["steps"][0]["steps"]
    assert (inner["key"], inner["brief"], inner["state"]) == ("one", BRIEF, "working")
    assert [each["key"] for each in client.patch(url, {"steps": [step("x")]}, **as_json).json()["steps"]] == ["x"]
    deep = '{"steps": [' + '{"key": "k", "steps": [' * 400 + "]}" * 401
    assert "too deeply" in client.patch(url, deep, **as_json).text


@pytest.mark.usefixtures("one_machine")
def test_a_planners_steps_are_shown_before_the_plan_is_approved(bridge, by_hand, client):
    bridge.submit(cards=[])
    (planner,) = by_hand.turn()
    by_hand.report(planner, End.COMPLETE, cards=[TREE, card("b")])
    by_hand.turn()
    client.force_login(bridge.owner)

    assert [each.key for each in bridge.card().spec.steps] == ["group", "two"]
    assert "&lt;b&gt;hi&lt;/b&gt;" in client.get("/inbox/").text
