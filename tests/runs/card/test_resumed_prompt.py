"""What a worker is told when it resumes its conversation."""

from pathlib import Path

import pytest

from runs.agents.conversation import Conversation
from runs.card.records.earlier_turn import EarlierTurn
from runs.card.records.packet import Budgets, Packet
from runs.card.running.prompts import prompt_sections
from runs.card.running.resumed_prompt import resumed_prompt, told_by

FIRST = Packet(
    mission=1,
    card="a",
    kind="work",
    branch="pawl/x",
    base="tip",
    budgets=Budgets(seconds=60),
    goal="The goal.",
    brief="Paint it.",
    acceptance="It is painted.",
    briefing={"Your last answer couldn't be used": "It was no JSON."},
)
TURN = EarlierTurn(
    number=1,
    conversation=Conversation(program="claude", id="talk", folder="/old/tree"),
    base="tip",
    commit="mine",
    told=told_by(FIRST),
)


def prompt(folder="/old/tree", **changes):
    packet = FIRST.model_copy(update={"attempt": 2, "reason": "The gate is red.", **changes})
    return resumed_prompt(packet, TURN, prompt_sections(packet, Path("/new/result.json")), folder, landed="")


def test_it_has_what_each_turn_needs_and_not_what_the_worker_knows():
    assert [line for line in prompt().splitlines() if line.startswith("## ")] == [
        "## Where you are now",
        "## Your last answer couldn't be used",
        "## Why this is attempt 2",
        "## The checkout",
        "## How to answer",
    ]
    assert "/new/result.json" in prompt()


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({"brief": "Varnish it."}, "## The card a\n\nVarnish it."),
        ({"rules": "No red."}, "## Rules\n\nNo red."),
        ({"acceptance": ""}, "## Sections that no longer apply\n\n- Acceptance"),
        ({"paths": ["src/*"]}, "Change only: src/*"),
        ({"folder": "/new/tree"}, "is now /new/tree. Your earlier one, /old/tree, may be another agent's"),
        ({"work": {"": "mine"}}, "It holds your earlier work."),
        ({"work": {"": "combined"}}, "may differ from what you left"),
    ],
)
def test_it_tells_what_has_changed(changes, expected):
    assert expected in prompt(**changes)
    assert expected not in prompt()
