"""Checking a definition costs in step with its size, and a refusal is short however long its lists are."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from runs.card.settings import overlap
from runs.card.settings.definition import parse_definition
from runs.errors import ConfigError
from tests.support.missions import card, definition

PIECES = ["a", "b", "ab", ".py", ".", "/", "/", "*", "**/", "?", "[ab]", "{a,b/}", "[[:alpha:]]"]
PATTERNS = st.lists(st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join), min_size=1, max_size=2)
MANY = [f"c{number}" for number in range(3000)]


@settings(max_examples=300, deadline=None, derandomize=True)
@given(PATTERNS, PATTERNS)
def test_the_index_finds_an_overlap_wherever_trying_every_pair_does(ones, others):
    mine, theirs = ([form for pattern in side for form in overlap.forms_of(pattern)] for side in (ones, others))
    by_every_pair = any(overlap.forms_overlap(one, other) for one, other in product(mine, theirs))
    assert (overlap.first_overlap(ones, others) is not None) == by_every_pair


@pytest.mark.parametrize(
    ("mine", "theirs"),
    [
        ("src/a{}.py", "src/b{}.py"),
        ("src/a{}/**", "src/b{}"),
        ("src/**/*a{}.py", "src/**/*b{}.py"),
        ("src/*/a{}.py", "src/x/b{}.py"),
    ],
)
def test_two_lanes_of_200_paths_are_not_compared_pair_by_pair(monkeypatch, mine, theirs):
    compared = []
    compare = overlap.forms_overlap
    monkeypatch.setattr(overlap, "forms_overlap", lambda *pair: compared.append(pair) or compare(*pair))
    lanes = [{"id": name, "paths": [*map(shape.format, range(200))]} for name, shape in (("x", mine), ("y", theirs))]
    parse_definition(definition(cards=[card("a", lanes=lanes)]), "m.toml")
    assert len(compared) <= 400


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"cards": [f"c{number}" for number in range(10_000)]}, "cards: has 10,000 entries, and may have up to 5,000"),
        ({"cards": [card(key, needs=[MANY[n - 1]]) for n, key in enumerate(MANY)]}, "make a cycle"),
        ({"gate": MANY}, "gate: "),
        ({"limits": MANY}, "limits: should be a table"),
        ({"limits": {"attempt_timeout": MANY}}, "limits.attempt_timeout: "),
        ({"limits": {"x" * 50_000: 1}}, "Did you mean"),
        ({"cards": [card("a", needs=[" ".join(MANY)])]}, "can't be a name"),
    ],
)
def test_a_refusal_is_short(keys, cause):
    with pytest.raises(ConfigError, match=cause) as refusal:
        parse_definition(definition(**keys), "m.toml")
    assert len(str(refusal.value)) < 1000
