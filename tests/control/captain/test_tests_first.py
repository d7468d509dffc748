"""A card's tests, run without the rest of its change."""

import pytest

from control.services import cards, external_cards
from runs.card.records.results import WorkerResult
from runs.card.settings.definition import parse_definition
from runs.errors import ConfigError
from tests.support.missions import PASS, card, definition, first, says

GATE = 'for each in tests/*.sh; do test ! -e "$each" || sh "$each" || exit 1; done'
CODE = "echo new > code.txt"
REAL_TEST = "mkdir -p tests; echo 'grep new code.txt' > tests/new.sh"
IDLE_TEST = "mkdir -p tests; echo true > tests/new.sh"


@pytest.fixture
def client(client, bridge):
    client.force_login(bridge.owner)
    return client


def shown(bridge, client, key="a"):
    return client.get(f"/api/v1/cards/{bridge.card(key).pk}").json()["tests_fail_without_change"]


def finding(bridge):
    return bridge.card().load_progress().latest_tests.finding


@pytest.mark.slow
def test_tests_that_fail_without_the_change_are_shown_to_the_auditor_and_to_people(bridge, client):
    assert bridge.run(f"{CODE}; {REAL_TEST}", auditor=PASS, gate=GATE, approval={"landing": True}) == "waiting"
    for text in (bridge.file(2), *(client.get(f"/cards/{bridge.card().pk}/{page}").text for page in ("", "change/"))):
        assert "The tests fail without the change" in text
        assert "tests/new.sh" in text
        assert "code.txt: No such file" in text
    assert bridge.answer("approve") == "completed"
    assert shown(bridge, client) is True
    assert client.get("/api/v1/cards").json()["items"][0]["tests_fail_without_change"] is True


@pytest.mark.slow
@pytest.mark.parametrize(
    ("worker", "keys", "expected", "value"),
    [
        (f"{CODE}; {IDLE_TEST}", {}, "pass", False),
        (IDLE_TEST, {}, "only_tests", False),
        (f"{CODE}; rm tests/old.txt", {}, "no_tests", None),
        (f"{CODE}; {REAL_TEST}", {"test_paths": ["checks/**"]}, "no_tests", None),
        (f"{CODE}; {IDLE_TEST}", {"gate": "test -e code.txt"}, "base_red", None),
        (f"{CODE}; {IDLE_TEST}; rm tests/old.txt", {"gate": "ls code.txt || ls tests/old.*"}, "base_red", None),
        (f"{CODE}; {REAL_TEST}", {"setup": "test ! -e tests/new.sh -o -e code.txt"}, "setup_failed", None),
        (f"{CODE}; {REAL_TEST}", {"gate": first("exit 1", GATE)}, "flaky", None),
    ],
)
def test_a_failure_is_claimed_only_where_the_tests_cause_it(bridge, client, worker, keys, expected, value):
    bridge.lab.commit({"tests/old.txt": "true\n"})  # a script that the gate runs would be protected
    assert bridge.run(worker, **{"gate": GATE, **keys}) == "completed"
    assert finding(bridge) == expected
    assert shown(bridge, client) is value


@pytest.mark.slow
def test_the_value_is_of_the_commit_under_review(bridge, client):
    worker = first(f"{CODE}; {REAL_TEST}", IDLE_TEST)
    assert bridge.run(worker, auditor=first(says(verdict="RETRY"), PASS), gate=GATE) == "completed"
    assert "The tests fail without the change" in bridge.file(2)
    assert "The tests also pass without the change" in bridge.file(4)
    assert shown(bridge, client) is False


@pytest.mark.slow
def test_tests_first_refuses_work_until_it_has_a_test_that_fails_without_it(bridge, client):
    worker = f"case $PAWL_ATTEMPT in 1) {CODE};; 2) {IDLE_TEST};; 3) {REAL_TEST};; esac"
    assert bridge.run(worker, gate=GATE, tests_first=True, limits={"max_attempts": 2}) == "waiting"
    assert "This card has tests_first" in bridge.file(1)
    assert "no new or changed test" in bridge.file(2)
    assert shown(bridge, client) is False
    assert bridge.landed() == {}
    assert bridge.answer("retry") == "completed"
    assert "also pass without the change" in bridge.file(3)
    assert shown(bridge, client) is True


@pytest.mark.slow
def test_a_cards_own_tests_first_goes_before_the_missions(bridge):
    assert bridge.run(CODE, cards=[card("a", tests_first=False)], gate=GATE, tests_first=True) == "completed"
    assert "This card has tests_first" not in bridge.file(1)


@pytest.mark.slow
def test_lanes_and_phases_are_judged_by_their_whole_change(bridge, client):
    lanes = [{"id": "code", "paths": ["code.txt"]}, {"id": "tests", "paths": ["tests"]}]
    test = "mkdir -p tests; echo 'ls code.txt || test -e $OUT/lenient' > tests/new.sh"
    worker = f"if test $PAWL_LANE = code; then {CODE}; else {test}; fi"
    gate = f"{GATE}; rm -f $OUT/lenient"
    (bridge.lab.out / "lenient").touch()  # for the lane of tests, which is gated alone, and first
    keys = {"gate": gate, "tests_first": True, "limits": {"max_parallel": 1}}
    assert bridge.run(worker, cards=[card("a", lanes=lanes[::-1])], auditor=PASS, **keys) == "completed"
    assert "The tests fail without the change" in bridge.file(4)
    assert shown(bridge, client) is True

    phases = [{"name": "red"}, {"name": "green"}, {"name": "look", "writes": False}]
    worker = f"case $PAWL_PHASE in red) {REAL_TEST};; green) {CODE};; esac"
    assert (
        bridge.run(worker, cards=[card("a", pipeline="p")], pipelines={"p": {"phases": phases}}, **keys) == "completed"
    )
    assert shown(bridge, client) is True


@pytest.mark.slow
def test_each_try_has_its_own_evidence_and_the_card_has_the_winners(bridge, client):
    worker = f"{CODE}; if test $PAWL_LANE = 1; then {REAL_TEST}; else {IDLE_TEST}; fi"
    auditor = says(verdict="DONE", winner=2)
    assert bridge.run(worker, cards=[card("a", best_of=2, reviews=0)], auditor=auditor, gate=GATE) == "completed"
    assert "without the change 1\n\nThe tests fail" in bridge.file(3)
    assert "without the change 2\n\nThe tests also pass" in bridge.file(3)
    assert shown(bridge, client) is False


@pytest.mark.slow
def test_work_saved_from_a_crash_does_not_get_round_tests_first(bridge):
    auditor = says(verdict="DONE", result="success")
    worker = first(f"{CODE}; exit 9", REAL_TEST)
    assert bridge.run(worker, auditor=auditor, gate=GATE, tests_first=True) == "completed"
    assert bridge.ends()[3:5] == ["land failed", "work complete"]
    assert "no new or changed test" in bridge.file(5)


@pytest.mark.slow
def test_an_outside_agents_commit_is_held_to_tests_first(bridge, client):
    bridge.submit(cards=[card("a", executor="external", tests_first=True)], gate=GATE)
    bridge.until(lambda: bridge.card().load_progress().offered)
    bridge.lab.git("checkout", "-qb", "theirs")
    bridge.lab.commit({"code.txt": "new\n", "tests/new.sh": "true\n"})
    commit = bridge.lab.git("rev-parse", "HEAD")
    external_cards.report(bridge.card(), commit, WorkerResult(result="phase_complete"), by=bridge.owner)
    bridge.until(lambda: bridge.charged() == 1)
    told = client.get(f"/api/v1/cards/{bridge.card().pk}").json()
    assert told["tests_first"] is True
    assert told["tests_fail_without_change"] is False
    assert "also pass without the change" in str(told["progress"])


@pytest.mark.parametrize("keys", [{"tests_first": True}, {"cards": [card("a", tests_first=True)]}])
def test_tests_first_needs_a_gate(keys):
    with pytest.raises(ConfigError, match="needs a gate"):
        parse_definition(definition(**keys), "mission.toml")


@pytest.mark.slow
def test_a_card_cannot_be_given_tests_first_in_a_mission_with_no_gate(bridge):
    bridge.submit()
    with pytest.raises(ConfigError, match="needs a gate"):
        cards.edit(bridge.card(), {"tests_first": True}, by=bridge.owner)
