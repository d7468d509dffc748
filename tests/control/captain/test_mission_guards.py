"""A mission's guards hold every card's work against the commit that the mission began on."""

import pytest
import tomli_w

from runs.card.checking import check_mission
from runs.card.settings.definition import parse_definition
from runs.errors import ConfigError, PawlError
from runs.git.repository import Repository
from tests.support.missions import DONE, PASS, WRITE, card, definition, first, says, until
from tests.support.noisy import noisy

SIZE = {"name": "size", "direction": "min", "tolerance": "10%", "command": "bash size.sh"}
BLIND = {"name": "blind", "direction": "min", "command": "cat absent.txt"}
LOWER = {"command": "bash score.sh", "direction": "min"}
ONCE = {"max_attempts": 1}


@pytest.fixture(autouse=True)
def _size(lab):
    """size.sh prints the sum of the *.size files, which is 100."""
    lab.commit({"base.size": "100\n", "size.sh": "cat *.size | awk '{ sum += $1 } END { print sum }'\n"})


def grows(amount):
    return f"echo {amount} > $PAWL_CARD.size"


@pytest.mark.slow
def test_creep_over_two_cards_is_refused(bridge, client):
    worker = f"if test $PAWL_ATTEMPT = 1; then {grows(6)}; else {grows(4)}; fi"
    assert bridge.run(worker, cards=["a", card("b", needs=["a"])], guards=[SIZE], auditor=PASS) == "completed"
    assert bridge.landed() == {"a.size": "6", "b.size": "4"}
    assert bridge.charged("b") == 1
    assert "size: lower is better, and it may be at most 10% worse" in bridge.file(1)
    assert "The guard size is 106 against the baseline's 100, within" in bridge.file(2)
    assert "the guard size is 112 against the baseline's 100, beyond its tolerance of 10%" in bridge.file(5)
    client.force_login(bridge.owner)
    assert "the guard size is 110" in client.get(bridge.card("b").get_absolute_url()).text
    (reading,) = client.get(f"/api/v1/cards/{bridge.card('b').pk}").json()["measurement"]["guards"]
    assert reading["value"] == 110


@pytest.mark.slow
def test_cards_that_each_hold_a_guard_cannot_break_it_together(bridge):
    assert bridge.run(grows(6), cards="ab", guards=[SIZE], limits=ONCE) == "waiting"
    assert sorted(bridge.ends()) == ["land complete", "land failed", "work complete", "work complete"]
    assert len(bridge.landed()) == 1
    assert "the guard size is 112" in bridge.question().text


@pytest.mark.slow
@pytest.mark.parametrize(("value", "status"), [(101, "completed"), (125, "waiting")])
def test_a_noisy_guard(bridge, value, status):
    noisy(bridge.lab)
    guard = SIZE | {"command": "bash score.sh"}
    assert bridge.run(f"echo {value} > value.txt", guards=[guard], limits=ONCE) == status


@pytest.mark.slow
def test_a_try_that_breaks_a_guard_cannot_win(bridge):
    worker = f"if test $PAWL_LANE = 1; then echo 3 > value.txt; {grows(900)}; else echo 90 > value.txt; fi"
    assert bridge.run(worker, cards=[card("a", best_of=2, objective=LOWER)], guards=[SIZE]) == "completed"
    assert bridge.landed() == {"value.txt": "90"}


@pytest.mark.slow
def test_a_guard_with_no_command_reads_the_objectives_and_spares_other_cards(bridge):
    objective = LOWER | {"command": "echo t=$(bash score.sh) m=$(bash size.sh)"}
    objective["parse"] = {"kind": "regex", "pattern": r"t=(\S+)"}
    guard = {"name": "memory", "direction": "min", "parse": {"kind": "regex", "pattern": r"m=(\S+)"}}
    worker = f"if test $PAWL_CARD = a; then echo 3 > value.txt; {grows(1)}; else {grows(50)}; fi"
    bridge.run(worker, cards=[card("a", objective=objective), "b"], guards=[guard], limits=ONCE)
    assert "the guard memory is 101" in bridge.question().text
    assert bridge.landed() == {"b.size": "50"}


@pytest.mark.slow
def test_the_files_that_a_guard_runs_are_protected(bridge):
    bridge.run(f"{grows(50)}; echo 'echo 1' > size.sh", guards=[SIZE], limits=ONCE)
    assert "it changed size.sh" in bridge.question().text
    assert bridge.landed() == {}


@pytest.mark.slow
def test_work_that_leaves_a_guard_with_no_value_is_charged(bridge):
    bridge.run("rm base.size", guards=[SIZE], limits=ONCE)
    assert "the guard size gave no value" in bridge.question().text
    assert bridge.charged() == 1


@pytest.mark.slow
def test_a_guard_with_no_value_on_the_baseline_is_found_before_any_agent_runs(bridge, client):
    worker = f"touch $OUT/paid; {first(grows(50), grows(0))}"
    assert bridge.run(worker, cards="ab", guards=[BLIND, SIZE]) == "waiting"
    assert "the guard blind gives no value on the commit that the mission began on" in bridge.question().text
    assert bridge.answer("retry") == "waiting"
    assert not (bridge.lab.out / "paid").exists()
    assert bridge.charged() == 0

    assert bridge.answer("proceed") == "completed"
    assert bridge.landed() == {"a.size": "0", "b.size": "0"}  # the other guard still holds
    assert bridge.mission.load_state().waived_checks == []
    client.force_login(bridge.owner)
    assert "not checked: it has no value on the baseline" in client.get(bridge.card().get_absolute_url()).text


@pytest.mark.slow
def test_nor_is_a_planner_paid(bridge):
    assert bridge.run(planner="touch $OUT/paid", cards=(), guards=[BLIND]) == "waiting"
    assert bridge.question().kind == "checks"
    assert not (bridge.lab.out / "paid").exists()


@pytest.mark.slow
def test_a_baseline_that_stops_giving_a_value_is_not_blamed_on_the_worker(bridge):
    guard = SIZE | {"command": "test -e a.txt -o ! -e $OUT/broken && bash size.sh"}
    assert bridge.run(f"{WRITE}; touch $OUT/broken; {DONE}", guards=[guard]) == "waiting"
    assert bridge.question().kind == "checks"
    assert bridge.charged() == 0
    assert bridge.card().load_progress().lanes[0].commit


@pytest.mark.slow
def test_a_guard_that_a_persons_commit_has_broken_is_not_blamed_on_the_worker(bridge):
    bridge.submit(f"echo 1 > $OUT/began; {until('go')}; {WRITE}", guards=[SIZE])
    bridge.started("began")
    bridge.lab.commit({"theirs.size": "50\n"})
    bridge.lab.git("branch", "--force", bridge.mission.branch)
    (bridge.lab.out / "go").touch()
    assert bridge.settle() == "waiting"
    assert "a guard is broken without this change too" in bridge.question().text
    assert bridge.charged() == 0


@pytest.mark.slow
def test_work_saved_from_a_crash_meets_the_guards_as_it_lands(bridge):
    worker = first(f"{grows(50)}; exit 9", grows(1))
    assert bridge.run(worker, auditor=says(verdict="DONE", result="success"), guards=[SIZE]) == "completed"
    assert "land failed" in bridge.ends()
    assert bridge.landed() == {"a.size": "1"}


@pytest.mark.slow
def test_a_mission_inherits_the_projects_guards_and_an_experiment_does_not(bridge):
    lab = bridge.lab
    lab.commit({".pawl/project.toml": tomli_w.dumps({"guards": [SIZE]})})
    bridge.run(grows(50), limits=ONCE)
    assert "the guard size is 150" in bridge.question().text
    lab.experiment("echo 50 > more.size; echo 90 > value.txt")
    lab.pawl("run", "x")
    assert lab.git("show", "pawl/x:more.size") == "50"


def check(lab, **keys):
    said = []
    mission = parse_definition(definition(**keys), "mission.toml")
    base = lab.git("rev-parse", "HEAD")
    check_mission(Repository(lab.repo), mission, base, lambda: False, lab.base / "logs", said.append, said.append)
    return "\n".join(said)


@pytest.mark.slow
def test_a_check_tries_the_guards(bridge):
    said = check(bridge.lab, guards=[SIZE, {"name": "memory", "direction": "min"}])
    assert "The guard size gives a value" in said
    assert "The guard memory has no command, so it applies only to cards with an objective" in said
    with pytest.raises(PawlError, match="the guard blind gives no value"):
        check(bridge.lab, guards=[BLIND])


@pytest.mark.parametrize(
    ("guards", "words"),
    [
        ([SIZE, SIZE], "two guards are named"),
        ([SIZE | {"tolerance": -1}], "not a tolerance"),
        ([{"name": "x"}], "direction"),
    ],
)
def test_a_wrong_guard_is_refused(guards, words):
    with pytest.raises(ConfigError, match=words):
        parse_definition(definition(guards=guards), "mission.toml")
