"""Stored settings come back as they went in, and meet no rule for input on the way."""

import json

import pytest

from runs import stored
from runs.card.records.packet import Packet
from runs.card.settings.definition import Definition, RoleSettings, parse_definition
from runs.errors import ConfigError, PawlError
from tests.support.missions import card, definition

OBJECTIVE = {"command": "bench", "direction": "min", "parse": {"kind": "regex", "pattern": "(.*)"}, "timeout": "2m"}


def test_a_stored_definition_comes_back_the_same():
    text = definition(
        {"preset": "codex", "idle_timeout": "1.5s", "prices": {"input": 1, "output": 2}},
        cards=[card("a", best_of=2, objective=OBJECTIVE), card("b", pipeline="p", lanes=[{"id": "x"}])],
        pipelines={"p": {"phases": [{"name": "look", "writes": False}]}},
        extraction={"json": 9},
        variables={"wait": "5s", "deep": {"version": 7}},
    )
    written = parse_definition(text, "m.toml")
    assert stored.from_stored(Definition, json.loads(stored.to_stored_text(written))) == written


def test_what_a_newer_pawl_stored_is_refused():
    with pytest.raises(PawlError, match="Upgrade Pawl"):
        stored.from_stored(Definition, {"version": stored.VERSION + 1})


def test_a_packet_opens_with_settings_that_would_be_refused_as_input():
    settings = {
        "agent": {"command": "never-reads-the-prompt", "idle_timeout": "0.000000000s"},
        "phase": {"name": "no name"},
        "objective": {"command": "", "direction": "min", "parse": {"kind": "regex", "pattern": "no group"}},
    }
    text = json.dumps(
        {"mission": 1, "card": "a", "kind": "work", "branch": "b", "base": "c", "budgets": {"seconds": 1}, **settings}
    )
    packet = Packet.model_validate_json(Packet.model_validate_json(text).model_dump_json())
    assert packet.agent.command == "never-reads-the-prompt"
    assert packet.agent.idle_timeout == 0
    assert packet.phase.name == "no name"
    assert packet.objective.parse.pattern == "no group"


@pytest.mark.parametrize(
    ("keys", "laid_over"),
    [
        ({}, {}),
        ({"sandbox": False, "stdin": "none", "sandbox_paths": []}, {}),
        ({"sandbox": True, "stdin": "prompt"}, {"sandbox": True, "stdin": "prompt"}),
    ],
)
def test_a_role_adds_to_a_route_and_takes_nothing_away(keys, laid_over):
    assert RoleSettings(tier="t", **keys).keys_over_a_route() == laid_over


def test_an_error_keeps_its_parts_apart():
    with pytest.raises(ConfigError) as caught:
        parse_definition(definition(cards=["a", card("b", reviews="two")]), "m.toml")
    error = caught.value
    assert error.source == "m.toml"
    assert error.key == "cards.reviews"
    assert error.cause.startswith("should be a number")
    assert str(error) == f"m.toml: cards 2.reviews: {error.cause}"
