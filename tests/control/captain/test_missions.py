"""Plans, needs, follow-ups, budgets and people's hands on a mission."""

import pytest

from control.captain import export
from control.daemon.engine import Engine
from control.services import cards, missions
from runs.errors import ConfigError, ConflictError
from tests.support.lab import is_alive, need_sandbox, replay
from tests.support.missions import DONE, PASS, WRITE, card, first, says, until

pytestmark = pytest.mark.slow


def test_nothing_writes_until_a_person_has_edited_and_approved_the_plan(bridge):
    cycle = says(cards=[card("a", needs=["a"])])
    planner = "touch stray; " + first(cycle, says(cards=[card("a"), {"title": "Déjà vu", "needs": ["a"], "x": 1}]))
    assert bridge.run(cards=[], planner=planner) == "waiting"
    assert bridge.notices() == [("needs_you", "has a plan to approve")]
    assert (bridge.ends(), "make a cycle: a -> a" in bridge.file(2)) == (["plan complete"] * 2, True)
    assert (bridge.states(), bridge.mission.next_step) == (
        {"a": "proposed", "deja-vu": "proposed"},
        "await_longway_approval",
    )
    with pytest.raises(ConflictError, match="as a whole"):
        cards.approve(bridge.card(), by=bridge.owner)
    with pytest.raises(ConfigError, match="cycle"):
        cards.edit(bridge.card(), {"needs": ["deja-vu"]}, by=bridge.owner)
    cards.edit(bridge.card(), {"brief": "As a person put it."}, by=bridge.owner)
    cards.reject(bridge.card("deja-vu"), "", by=bridge.owner)
    missions.approve_plan(bridge.mission, by=bridge.owner)
    assert (bridge.settle(), bridge.landed()) == ("completed", {"a.txt": "1"})
    assert "As a person put it." in bridge.file(3)
    assert ("captain_replanned", "planned_row_materialization") in bridge.decided()


def test_no_clear_plan_is_asked_twice_more_and_then_a_person_is(bridge):
    assert (bridge.run("echo I have a plan", cards=[]), bridge.ends()) == ("waiting", ["plan unclear"] * 3)
    assert bridge.answer("cancel") == "cancelled"


def test_a_card_starts_once_after_all_its_needs_and_is_blocked_by_a_cancelled_one(bridge):
    hangs_once = first("touch half.txt; echo $$ > $OUT/pid; sleep 300", "true")
    worker = f"case $PAWL_CARD in b) {hangs_once};; c) ls *.txt >> $OUT/c;; esac; {WRITE}"
    bridge.submit(worker, cards=["a", "b", card("c", needs=["a", "b"])])
    agent = int(bridge.started("pid"))
    bridge.until(lambda: bridge.card().state == "done")
    assert bridge.states() == {"a": "done", "b": "working", "c": "waiting"}
    cards.cancel(bridge.card("b"), by=bridge.owner)
    assert (bridge.settle(), bridge.card("c").state, is_alive(agent)) == ("waiting", "blocked", False)
    assert "c needs b" in bridge.mission.status_message
    cards.retry(bridge.card("b"), by=bridge.owner)
    assert (bridge.settle(), bridge.lab.noted("c").split()) == (
        "completed",
        ["a.txt", "b.txt", "half.txt", "value.txt"],
    )


def test_follow_ups_are_one_of_a_kind_capped_and_run_only_once_approved(bridge):
    proposed = ["Add docs", " add  DOCS", {"title": "Add tests", "context": "For a."}, *map(str, range(500))]
    assert (
        bridge.run(f"{WRITE}; {says(result='phase_complete', follow_ups=proposed)}", limits={"max_follow_ups": 2})
        == "waiting"
    )
    assert bridge.states() == {"a": "done", "add-docs": "proposed", "add-tests": "proposed"}
    assert '"follow_ups_dropped":500' in bridge.mission.course
    stale = bridge.card("add-tests")
    cards.approve(stale, {"title": "Add more tests"}, by=bridge.owner)
    with pytest.raises(ConflictError, match="by owner"):
        cards.approve(stale, by=bridge.owner)
    cards.reject(bridge.card("add-docs"), "Not now.", by=bridge.owner)
    assert (bridge.settle(), list(bridge.landed())) == ("completed", ["a.txt", "add-tests.txt"])
    assert ("captain_pending_follow_up_consumed", "captain_follow_up_task_card") in bridge.decided()


def test_guardrails_approve_only_what_is_assessed_and_within_them_and_depth_is_capped(bridge):
    small = {"title": "Small of CARD", "suggested_size": "Small", "suggested_risk": "low"}
    risky, vague = {**small, "title": "Risky", "suggested_risk": "high"}, {"title": "Vague", "suggested_size": "small"}
    proposes = says(result="phase_complete", follow_ups=[small, risky, vague])
    worker = f"{WRITE}; {proposes}; sed -i s/CARD/$PAWL_CARD/ $PAWL_RESULT_FILE"
    assert bridge.run(worker, approval={"follow_ups": "guardrails"}, limits={"max_follow_up_depth": 1}) == "waiting"
    assert bridge.states() == {"a": "done", "small-of-a": "done", "risky": "proposed", "vague": "proposed"}
    assert bridge.card("small-of-a").decided_by == "the guardrails"


def test_an_edit_after_review_and_approval_makes_both_lapse(bridge):
    worker = f"{first('touch wide.txt', 'true')}; {WRITE}"
    assert bridge.run(worker, auditor=PASS, approval={"landing": True}) == "waiting"
    seen = bridge.question()
    cards.edit(bridge.card(), {"paths": ["a.txt"]}, by=bridge.owner)
    assert (bridge.settle(), bridge.ends()) == (
        "waiting",
        ["work complete", "review complete", "work failed", "work complete", "review complete"],
    )
    with pytest.raises(ConflictError):
        missions.answer(seen, "approve", "", by=bridge.owner)
    assert (bridge.landed(), bridge.answer("approve"), bridge.landed()) == ({}, "completed", {"a.txt": "3"})


def test_every_auditor_must_agree_on_the_same_change(bridge):
    auditor = f"echo >> $OUT/n; if test $(wc -l < $OUT/n) = 2; then {says(verdict='RETRY')}; else {PASS}; fi"
    assert bridge.run(auditor=auditor, cards=[card("a", reviews=2)]) == "completed"
    assert [end for end in bridge.ends() if "review" in end] == [
        "review complete",
        "review retry",
        *["review complete"] * 2,
    ]


@pytest.mark.parametrize(("progression", "each"), [("single_step", 1), ("two_step", 2)])
def test_the_captain_waits_for_advance(bridge, progression, each):
    assert (bridge.run(progression=progression), bridge.ends()) == ("waiting", [])
    made = []
    while not bridge.mission.has_ended:
        missions.advance(bridge.mission, by=bridge.owner)
        bridge.settle()
        made.append(bridge.mission.decisions.count())
    assert made == [min(count, 5) for count in range(each, 5 + each, each)]


def test_a_budget_stops_the_agents_that_share_it_even_in_a_pause_and_asks_for_more(bridge):
    spends = f"{WRITE}; " + first(f"{replay('opencode/sigterm')}; sleep 300", "true")
    bridge.submit({"command": spends, "format": "opencode"}, cards="ab", limits={"tokens": 2000})
    bridge.engine.tick()
    missions.pause(bridge.mission, by=bridge.owner)
    assert (bridge.settle(), bridge.notices()) == ("paused", [])
    missions.resume(bridge.mission, by=bridge.owner)
    assert (bridge.ends(), bridge.question().choices) == (["work stopped"] * 2, ["extend", "cancel"])
    assert bridge.notices() == [("budget", "has run out of budget")]
    assert (bridge.mission.attempts.all().spend().usage.tokens, bridge.charged()) == (2560, 0)


def test_cancelling_ends_the_agents_and_their_late_results_change_nothing(bridge):
    bridge.submit(f"{WRITE}; {DONE}; echo $$ > $OUT/pid; sleep 300")
    agent = int(bridge.started("pid"))
    missions.cancel(bridge.mission, by=bridge.owner)
    assert (bridge.settle(), bridge.mission.epoch, is_alive(agent)) == ("cancelled", 2, False)
    assert (bridge.states(), bridge.landed(), bridge.attempt(1).commit) == ({"a": "cancelled"}, {}, "")
    assert "+1" in bridge.file(1, "changes.diff")


def test_a_branch_that_is_checked_out_pauses_the_mission_and_a_persons_commit_on_it_is_kept(bridge):
    bridge.submit(f"{until('go')}; {WRITE}")
    bridge.lab.git("switch", "-q", bridge.mission.branch)
    bridge.lab.commit({"mine.txt": "mine"})
    (bridge.lab.out / "go").touch()
    assert (bridge.settle(), "is checked out" in bridge.mission.status_message) == ("paused", True)
    bridge.lab.git("switch", "-q", "main")
    missions.resume(bridge.mission, by=bridge.owner)
    assert (bridge.settle(), list(bridge.landed())) == ("completed", ["a.txt", "mine.txt"])


def test_missing_decision_files_are_written_again_and_another_installations_branch_is_left_alone(bridge):
    bridge.run(progression="single_step")
    bridge.lab.git("branch", taken := f"pawl/mission-{bridge.mission.pk + 1}")
    bridge.run(None, cards=[card("a", executor="external")])
    assert bridge.mission.branch != taken
    before = bridge.decided()
    next(bridge.lab.home.rglob("attempt-0001.json")).unlink()
    Engine(has_worker=False).tick()
    assert bridge.decided() == before == [("await_host_custom_subagent", "approved_longway_task_cards")]


def test_a_sandboxed_worker_can_write_its_result_and_nothing_outside(bridge):
    need_sandbox()
    worker = {"command": f"touch $OUT/escaped; {WRITE}; {DONE}", "sandbox": True}
    assert bridge.run(worker, gate="touch $OUT/escaped; true") == "completed"
    assert (bridge.attempt(1).evidence["inferred"], (bridge.lab.out / "escaped").exists()) == (False, False)


def test_a_commit_that_a_person_took_off_the_branch_stays_off(bridge):
    bridge.submit(f"test $PAWL_CARD = a || {until('go')}; {WRITE}", cards=["a", card("b", needs=["a"])])
    bridge.until(lambda: bridge.card().state == "done")
    bridge.lab.git("branch", "-f", bridge.mission.branch, "main")
    (bridge.lab.out / "go").touch()
    assert (bridge.settle(), list(bridge.landed())) == ("completed", ["b.txt"])


def test_a_decisions_lost_file_is_written_again_and_old_missions_are_looked_at_once(bridge):
    assert bridge.run() == "completed"
    decided, checked = bridge.decided(), {}
    first, *_, last = sorted(bridge.lab.home.glob("missions/*/orchestration/attempts/*"))
    first.unlink()
    last.write_text("")
    export.export_missing(checked)
    assert bridge.decided() == decided
    last.unlink()
    export.export_missing(checked)
    assert not last.exists()
