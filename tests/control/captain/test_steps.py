"""Cards in steps, with real runners and git."""

import pytest

from control.delivery.descriptions import describe
from control.fleet import branches
from control.services import cards
from runs.errors import ConfigError
from tests.support.card_steps import files_by_commit, in_steps, step, worked, worker
from tests.support.missions import PASS, card, first, says, until

pytestmark = pytest.mark.slow

GATE = "test ! -e broken"


def landed(bridge):
    return files_by_commit(bridge.lab, bridge.mission.branch)


def test_a_tree_is_worked_depth_first_within_its_paths_and_a_rework_goes_into_the_steps_commits(bridge):
    bridge.lab.write({".pawl/project.toml": '[commits]\nauthor = "Ada <ada@example.com>"\n'})
    tree = in_steps(
        step("code", step("one", paths=["**/one*"]), step("two"), paths=["src"]),
        step("three", paths=["three*"]),
    )
    work = worker(
        one="mkdir -p src; echo 1 > src/one; " + first("touch one-outside-the-group src/outside-the-step", "true"),
        two="echo 2 > src/two",
        whole="echo mended > src/one; touch src/new; " + says(result="phase_complete", summary="I mended it."),
    )
    auditor = first(says(verdict="RETRY", feedback="Mend one."), PASS)

    assert bridge.run(work, cards=[tree], auditor=auditor, gate=GATE) == "completed"

    assert worked(bridge.lab) == ["one", "one", "two", "three", "-"]
    assert "one-outside-the-group, src/outside-the-step, which is outside" in bridge.attempt(1).notes
    assert landed(bridge) == [("one", ["src/one"]), ("two", ["src/new", "src/two"]), ("three", ["three.txt"])]
    assert bridge.lab.git("show", f"{bridge.mission.branch}~2:src/one") == "mended"
    log = bridge.lab.git("log", "--reverse", "--format=%an %s", f"main..{bridge.mission.branch}")
    assert log.splitlines() == ["Ada Card a: one", "Ada Card a: two", "Ada Card a: three"]
    commits = bridge.lab.git("rev-list", "--reverse", f"main..{bridge.mission.branch}").split()
    assert [each.landed for each in bridge.card().load_progress().finished_steps] == commits
    assert ["I mended it." in bridge.lab.git("log", "-1", commit) for commit in commits] == [True, True, False]
    prompt = bridge.file(3)
    for words in ("Do a.", "  - [done] one", "- [waiting] three", "The step in hand: two", "Change only: src"):
        assert words in prompt


def test_the_steps_before_a_failure_land_and_what_needs_the_card_waits_for_each_remainder(bridge):
    fails = "test -e $OUT/mend-$PAWL_STEP || touch broken; touch $PAWL_STEP.txt"
    tree = in_steps("one", step("group", step("two"), step("three")), acceptance="All three are there.")
    limits = {"max_attempts": 1, "max_follow_ups": 0}
    keys = {"auditor": PASS, "gate": GATE, "limits": limits}

    assert bridge.run(worker(two=fails, three=fails), cards=[tree, card("b", needs=["a"])], **keys) == "waiting"

    assert bridge.states() == {"a": "done", "b": "waiting", "a-rest": "proposed"}
    assert bridge.ends() == ["work complete", "work gate_red", "land complete", "review complete", "land complete"]
    assert landed(bridge) == [("one", ["one.txt"])]
    assert "Only a part of the card is to land: 1 of its 3 steps (“one”)" in bridge.file(4)
    assert "All three are there." not in bridge.file(4)
    assert "Only a part of the card lands" in bridge.lab.git("log", "-1", bridge.mission.branch)
    assert bridge.attempt(2).commit in bridge.card("a-rest").spec.brief
    assert ("needs_you", "has follow-ups to approve") in [(kind, title[-25:]) for kind, title in bridge.notices()]
    body = describe(bridge.mission, branches.repository_of(bridge.mission)).body
    assert "only a part of the card: 1 of its 3 steps (“one”). The rest, a-rest, has not landed." in body
    with pytest.raises(ConfigError, match="cycle"):
        cards.edit(bridge.card("a-rest"), {"needs": ["b"]}, by=bridge.owner)

    (bridge.lab.out / "mend-two").touch()
    cards.approve(bridge.card("a-rest"), by=bridge.owner)
    cards.add(bridge.mission, card("late", needs=["a"]), by=bridge.owner)
    bridge.until(lambda: "a-rest-2" in bridge.states())
    assert bridge.settle() == "waiting"
    assert landed(bridge) == [("one", ["one.txt"]), ("two", ["two.txt"])]
    assert bridge.lab.git("log", "-1", "--format=%s", bridge.mission.branch) == "Card a: two"
    assert [bridge.states()[key] for key in ("b", "late")] == ["waiting", "waiting"]

    cards.reject(bridge.card("a-rest-2"), "No.", by=bridge.owner)
    bridge.until(lambda: bridge.states()["b"] == "blocked")
    assert "b needs a-rest-2" in bridge.mission.status_message
    for key in ("b", "late"):
        cards.cancel(bridge.card(key), by=bridge.owner)
    bridge.until(lambda: bridge.mission.has_ended)
    assert "Only a part of “a”, “a-rest” has landed." in bridge.mission.status_message


def test_a_later_step_resolves_an_earlier_ones_conflict_with_a_tip_that_has_moved(bridge):
    tree = in_steps(step("one", paths=["shared.txt"]), step("two", paths=["two.txt"]), step("three", paths=["three*"]))
    work = worker(
        one="echo mine > shared.txt",
        two=f"{until('go')}; touch two.txt",
        three="echo both > shared.txt; touch three.txt",
        whole="echo theirs > shared.txt",
    )
    bridge.submit(work, cards=[tree, "b"])
    bridge.until(lambda: bridge.states()["b"] == "done" and "two" in worked(bridge.lab))
    (bridge.lab.out / "go").touch()

    assert bridge.settle() == "completed"

    assert sorted(worked(bridge.lab)) == ["-", "one", "three", "two"]
    assert landed(bridge)[1:] == [("one", ["shared.txt"]), ("two", ["two.txt"]), ("three", ["three.txt"])]
    assert bridge.lab.git("show", f"{bridge.mission.branch}~2:shared.txt") == "both"


def test_a_step_with_nothing_to_do_has_no_commit_and_an_edit_keeps_the_steps_that_are_done(bridge):
    work = worker(two=says(result="nothing_to_do"), three=f"touch half.txt; {says(result='blocked', summary='How?')}")
    assert bridge.run(work, cards=[in_steps("one", "two", "three")]) == "waiting"
    assert bridge.answer("done") == "waiting"
    assert "On step “three” of “a”" in bridge.question().text

    with pytest.raises(ConfigError, match="The step “one” is done"):
        cards.edit(bridge.card(), {"steps": [step("two"), step("four")]}, by=bridge.owner)
    cards.edit(bridge.card(), {"steps": [step("one"), step("two"), step("four")]}, by=bridge.owner)
    bridge.until(lambda: bridge.mission.has_ended)

    assert worked(bridge.lab) == ["one", "two", "three", "four"]
    assert landed(bridge) == [("one", ["one.txt"]), ("four", ["four.txt"])]


def test_tests_first_is_asked_of_the_whole_change_and_of_no_one_step(bridge):
    work = worker(whole="touch test_one.sh")
    gate = "test ! -e test_one.sh || test -e one.txt"
    assert bridge.run(work, cards=[in_steps("one", "two", tests_first=True)], gate=gate) == "completed"
    assert bridge.ends()[:4] == ["work complete", "work complete", "land failed", "work complete"]
    assert landed(bridge) == [("one", ["one.txt"]), ("two", ["test_one.sh", "two.txt"])]


@pytest.mark.usefixtures("one_machine")
def test_what_a_step_merges_from_the_target_is_a_parent_of_the_first_commit(bridge):
    work = worker(two="git merge -q --no-edit main; touch two.txt")
    bridge.submit(work, cards=[in_steps("one", step("two", paths=["two.txt"]))], gate=GATE)
    bridge.lab.commit({"theirs.txt": "theirs"})

    assert bridge.settle() == "completed"

    assert landed(bridge) == [("one", ["one.txt", "theirs.txt"]), ("two", ["two.txt"])]
    assert bridge.lab.git("rev-parse", f"{bridge.mission.branch}~1^2") == bridge.lab.git("rev-parse", "main")
