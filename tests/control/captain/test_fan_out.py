"""Lanes, contests, pipelines, scripts and outside agents."""

import re

import pytest

from control.services import external_cards, missions
from runs.card.records.results import WorkerResult
from runs.errors import ConfigError, ConflictError
from tests.support.missions import DONE, PASS, WRITE, card, first, says

pytestmark = pytest.mark.slow

LANES = [{"id": lane, "brief": f"Part {lane}.", "paths": [f"a{lane}.txt"]} for lane in "xy"]
COMPLETE = WorkerResult(result="phase_complete")


def counts(bridge):
    return list(bridge.mission.fan_ins.values_list("completed", "failed", "cancelled"))


def test_lanes_that_end_at_the_same_instant_give_one_fan_in_which_the_decision_cites(bridge):
    reader = {"id": "r", "writes": False, "role": "reader"}
    roles = {"reader": f"{WRITE}; {says(result='phase_complete', summary='I only looked.')}"}
    bridge.submit(auditor=PASS, cards=[card("a", lanes=[*LANES, reader])], roles=roles)
    bridge.until(lambda: bridge.mission.attempts.filter(is_tended=True).count() == 3)
    missions.pause(bridge.mission, by=bridge.owner)
    bridge.settle()
    missions.resume(bridge.mission, by=bridge.owner)
    assert (bridge.settle(), counts(bridge), list(bridge.landed())) == ("completed", [(3, 0, 0)], ["ax.txt", "ay.txt"])
    assert [words in bridge.file(5) for words in ("I only looked.", "b/ax.txt", "b/ay.txt")] == [True] * 3
    decision = bridge.mission.fan_ins.get().decisions.get()
    envelope = decision.record["consumed_worker_result_envelope"]
    assert envelope["collapsed_fan_in"]["thread_ids"] == [str(bridge.attempt(n).pk) for n in (1, 2, 3)]
    assert (decision.stop_reason, decision.source) == ("collapsed_fan_in", "bounded_parallel_fanout")


def test_lanes_that_pass_alone_and_fail_together_do_not_land(bridge):
    gate = "test ! -e ax.txt -o ! -e ay.txt"
    worker = f'test -z "$PAWL_LANE" || {WRITE}'
    assert bridge.run(worker, cards=[card("a", lanes=LANES)], gate=gate, limits={"max_attempts": 2}) == "waiting"
    assert (bridge.ends(), bridge.landed()) == (["work complete"] * 2 + ["land gate_red", "work gate_red"], {})


def test_a_failed_lane_is_reworked_alone_and_one_that_is_not_required_is_not_waited_for(bridge):
    worker = f"case $PAWL_LANE in y) {first('touch ax.txt', WRITE)};; z) sleep 300;; *) {WRITE};; esac"
    lanes = [*LANES, {"id": "z", "paths": ["z"], "required": False}]
    assert bridge.run(worker, cards=[card("a", lanes=lanes)]) == "completed"
    assert (counts(bridge), bridge.landed()) == ([(1, 1, 0), (2, 0, 1)], {"ax.txt": "1", "ay.txt": "2"})


def test_the_objective_picks_the_best_try_of_those_that_pass(bridge, client):
    best = card("a", best_of=3, paths=["value.txt"], objective={"command": "cat value.txt", "direction": "min"})
    reports = says(result="phase_complete", summary="I am LANE.", follow_ups=["After LANE"])
    worker = f"echo $PAWL_LANE > value.txt; {reports}; sed -i s/LANE/$PAWL_LANE/g $PAWL_RESULT_FILE"
    assert bridge.run(worker, cards=[best], gate="! grep -qx 1 value.txt") == "waiting"
    assert (list(bridge.states()), "I am 2." in bridge.lab.git("log", "-1", bridge.mission.branch)) == (
        ["a", "after-2"],
        True,
    )
    assert (counts(bridge), bridge.landed()) == ([(2, 1, 0)], {"value.txt": "2"})
    client.force_login(bridge.owner)
    lanes = re.findall(r"Lane (.)</a></h2>.*?</svg>([^<]+)", client.get(bridge.card().get_absolute_url()).text)
    assert lanes == [("1", "gate red"), ("2", "winner"), ("3", "complete")]


def test_with_no_objective_the_auditor_picks_and_with_no_auditor_a_person_does(bridge):
    assert bridge.run(auditor=says(verdict="DONE", winner=2), cards=[card("a", best_of=2, reviews=0)]) == "completed"
    assert (list(bridge.landed()), "b/a1.txt" in bridge.file(3)) == (["a2.txt"], True)
    assert (bridge.run(cards=[card("a", best_of=2)]), bridge.question().choices) == ("waiting", ["1", "2", "cancel"])
    assert (bridge.answer("1"), list(bridge.landed())) == ("completed", ["a1.txt"])


def test_a_pipeline_hands_on_summaries_drops_what_readers_leave_and_remembers_an_approval(bridge):
    phases = [
        {"name": "research", "writes": False, "instructions": "Look around."},
        {"name": "build"},
        {"name": "polish"},
    ]
    found = says(result="phase_complete", summary="Found the spot.", updated_assessments={"risk": "High"})
    part = first(says(result="subphase_complete", summary="Half."), DONE)
    worker = f"echo $PAWL_PHASE >> log.txt; case $PAWL_PHASE in research) {found};; build) {part};; esac"
    keys = {
        "pipelines": {"p": {"phases": phases}},
        "approval": {"max_risk": "medium"},
        "gate": "grep -q polish log.txt",
    }
    assert bridge.run(worker, cards=[card("a", pipeline="p")], **keys) == "waiting"
    assert "risk high (at most medium)" in bridge.question().text
    assert (bridge.answer("approve"), bridge.landed()) == ("completed", {"log.txt": "build\nbuild\npolish"})
    assert ["Look around." in bridge.file(1), "Found the spot." in bridge.file(4), "Half." in bridge.file(3)] == [
        True
    ] * 3


def test_a_reading_phase_that_fails_sends_the_card_back_to_the_writing_one(bridge):
    pipelines = {"p": {"phases": [{"name": "build"}, {"name": "verify", "writes": False}]}}
    worker = f"{WRITE}; test $PAWL_PHASE$PAWL_ATTEMPT != verify1 || {says(result='failed', summary='Off by one.')}"
    assert bridge.run(worker, cards=[card("a", pipeline="p")], pipelines=pipelines) == "completed"
    assert (bridge.landed(), "Off by one." in bridge.file(3)) == ({"a.txt": "2"}, True)


def test_subphases_are_capped(bridge):
    worker = f"echo more >> log.txt; {says(result='subphase_complete')}"
    assert bridge.run(worker, limits={"max_subphases": 1, "max_attempts": 1}) == "waiting"
    assert (len(bridge.ends()), "max_subphases" in bridge.question().text) == (2, True)


def test_a_script_lands_only_if_it_gives_the_same_change_twice(bridge):
    scripts = [card("same", script="echo 1 > same.txt"), card("random", script="date +%N > random.txt")]
    assert bridge.run(None, cards=scripts, limits={"max_attempts": 1}) == "waiting"
    assert (bridge.landed(), "another change, in random.txt" in bridge.question().text) == ({"same.txt": "1"}, True)


def test_an_outside_agents_commit_meets_the_same_checks(bridge):
    lab, owner = bridge.lab, bridge.owner
    outside = [card("a", executor="external", paths=["a.txt"]), card("b", executor="external")]
    assert (bridge.run(cards=outside, gate="! grep -q bad a.txt"), bridge.ends()) == ("waiting", [])
    external_cards.claim(bridge.card(), by=owner)
    with pytest.raises(ConflictError, match="claimed by owner"):
        external_cards.claim(bridge.card(), by=type(owner).objects.create(username="eve", role="operator"))
    with pytest.raises(ConfigError, match="has no commit"):
        external_cards.report(bridge.card(), "--all", COMPLETE, by=owner)
    with pytest.raises(ConfigError, match="why"):
        external_cards.run_locally(bridge.card("b"), " ", by=owner)
    external_cards.run_locally(bridge.card("b"), "Nobody took it.", by=owner)
    lab.git("switch", "-qc", "theirs")
    external_cards.report(bridge.card(), lab.commit({"a.txt": "bad"}), COMPLETE, by=owner)
    bridge.until(lambda: (progress := bridge.card().load_progress()).attempt == 2 and progress.offered)
    external_cards.report(bridge.card(), lab.commit({"a.txt": "good"}), COMPLETE, by=owner)
    assert (bridge.settle(), bridge.landed()) == ("completed", {"a.txt": "good", "b.txt": "1"})
    assert bridge.card("b").reason == "Nobody took it."
