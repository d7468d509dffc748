import pytest

from runs.card.settings.definition import Definition, parse_definition
from runs.errors import ConfigError
from tests.support.missions import card, definition


def lanes(*paths):
    return [card("a", lanes=[{"id": f"l{number}", "paths": each} for number, each in enumerate(paths)])]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"cards": [card("a", needs=["b"]), card("b", needs=["a"])]}, "make a cycle: a -> b -> a"),
        ({"cards": [card("a", needs=["z"])]}, "a needs z, and no card has that key"),
        ({"cards": "aa"}, "two cards have the key a"),
        ({"cards": ["a", card("../b")]}, "cards 2.key: '../b' can't be a name"),
        ({"cards": [card("a", need=["b"])]}, "Did you mean 'needs'?"),
        ({"cards": [card("a", reviews=1)]}, "needs the role auditor"),
        ({"cards": [card("a", pipeline="p")]}, "Add [pipelines.p]"),
        ({"cards": [card("a", script="x", best_of=2)]}, "both best_of and script"),
        ({"cards": lanes(*[[name] for name in "abcde"])}, "up to 4 lanes"),
        ({"roles": {"audtor": "true"}}, "Did you mean 'auditor'?"),
        ({"worker": {"comand": "x"}}, "Did you mean 'command'?"),
        ({"max_attempts": 5}, "unknown key 'max_attempts'. It belongs under [limits]."),
        ({"limits": {"usd": 5}}, "reports no usage"),
        ({"cards": [], "goal": ""}, "needs a goal"),
        ({"limits": {"gate": "true"}}, "gate stands under [limits]. Move it to the top"),
        ({"progression": "slow"}, "progression"),
    ],
)
def test_an_error_names_the_file_and_the_cause(keys, words):
    with pytest.raises(ConfigError) as caught:
        parse_definition(definition(**keys), "m.toml")
    assert str(caught.value).startswith("m.toml: ")
    assert words in str(caught.value)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("src/**", "src/a/**"),
        ("src", "src/a.py"),
        ("*.py", "src/**"),
        ("{a,b}/**", "./b/"),
        ("docs", "*.md"),
        ("a.md", "a.*"),
    ],
)
def test_lanes_whose_paths_overlap_are_refused_by_name(one, other):
    for paths in ([[one], [other]], [[other], [one]], [[one], []]):
        with pytest.raises(ConfigError, match="the lanes l0 and l1 of the card a overlap"):
            parse_definition(definition(cards=lanes(*paths)), "m.toml")


@pytest.mark.parametrize(
    ("one", "other"),
    [("src/a/**", "src/ab/**"), ("a", "ab"), ("*.py", "**/*.md"), ("src/*.py", "src/a.md"), ("a*.txt", "b*.txt")],
)
def test_lanes_apart_are_accepted(one, other):
    assert len(parse_definition(definition(cards=lanes([one], [other])), "m.toml").cards[0].lanes) == 2


def test_a_file_as_windows_saves_it_and_a_stored_definition_are_the_same_as_a_clean_one():
    text = definition(progression="two_step", extraction={"json": 9}, limits={"attempt_timeout": "1.5s"})
    clean = parse_definition(text, "")
    assert parse_definition("\ufeff" + text.replace("two_step", "Two_Step").replace("\n", "\r\n\r\n"), "") == clean
    assert Definition.model_validate_json(clean.model_dump_json()) == clean
