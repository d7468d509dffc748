"""Each end of an attempt, who is charged for it, and what follows."""

import json
import os
import signal

import pytest

from control.services import missions
from tests.support.lab import is_alive, replay
from tests.support.missions import DONE, PASS, WRITE, card, first, says, until

pytestmark = pytest.mark.slow

HANG = "echo $$ > $OUT/pid; sleep 300"


def kill_runner(bridge, number):
    os.kill(int(bridge.file(number, "run.lock")), signal.SIGKILL)


def test_an_auditors_retry_is_reworked_from_the_earlier_work_and_then_lands(bridge):
    worker = f'echo "$PAWL_ATTEMPT $PAWL_PHASE" >> log.txt; git commit -qam mine; {DONE}'
    auditor = "touch stray; " + first(
        says(verdict="retry", feedback="Add a second line."), 'echo \'{"verdict": "DONE"}\''
    )
    keys = {"rules": "Be brief.", "variables": {"colour": "blue"}, "gate": "test ! -e stray"}
    assert bridge.run(worker, auditor=auditor, cards=[card("a", acceptance="Two lines.")], **keys) == "completed"
    assert bridge.ends() == ["work complete", "review retry", "work complete", "review complete", "land complete"]
    assert (bridge.landed(), bridge.charged()) == ({"log.txt": "1 build\n2 build"}, 1)
    assert bridge.lab.git("log", "--format=%s", f"main..{bridge.mission.branch}") == "Card a"
    assert "Add a second line." in bridge.file(3)
    for words in ("Two lines.", "+1 build\n+2 build", "Be brief.", "colour: blue"):
        assert words in bridge.file(4)
    history = [entry["state"] for entry in json.loads(bridge.file(4, "context.json"))["history"]]
    once = ["WORKER_EXECUTING", "AUDIT_PENDING", "AUDITOR_EXECUTING"]
    assert history == ["CREATED", *once, "REITERATION_PENDING", *once, "COMPLETED"]
    plain = "approved_longway_task_cards"
    assert set(bridge.decided()) == {
        ("await_fan_in", plain),
        ("collapsed_fan_in", "compact_fan_in"),
        ("captain_retry_selected", plain),
        ("captain_checkpoint", plain),
        ("resolved", plain),
    }


def test_a_persons_stop_saves_the_work_and_charges_nobody(bridge):
    bridge.submit(first(f"echo half > half.txt; {HANG}", DONE))
    agent = int(bridge.started("pid"))
    missions.stop_attempt(bridge.attempt(1), by=bridge.owner)
    assert (bridge.settle(), is_alive(agent), bridge.mission.fan_ins.get().cancelled) == ("waiting", False, 1)
    assert (bridge.answer("retry"), bridge.landed(), bridge.charged()) == ("completed", {"half.txt": "half"}, 0)


def test_a_failing_setup_is_the_machines_fault_and_is_dealt_again_three_times(bridge):
    assert bridge.run(setup="echo no network; exit 3") == "waiting"
    assert [(a.outcome, a.generation) for a in bridge.mission.attempts.all()] == [("lost", n) for n in (1, 2, 3, 4)]
    assert ("no network" in bridge.question().text, bridge.charged()) == (True, 0)


def test_a_refused_sign_in_switches_the_agent_off_and_asks_once(bridge):
    worker = {"command": f"test -e $OUT/key || {{ {replay('codex/http_401')}; exit 1; }}; {WRITE}", "format": "codex"}
    assert bridge.run(worker, cards="ab", limits={"max_parallel": 1}) == "waiting"
    assert (bridge.ends(), bridge.attempt(1).failure) == (["work provider"], "auth")
    (bridge.lab.out / "key").touch()
    assert (bridge.answer("retry"), bridge.charged()) == ("completed", 0)


def test_a_limit_rests_the_agent_until_its_reset(bridge):
    limit = 'date -d "3 sec" +%s > $OUT/reset; echo "Claude AI usage limit reached|$(cat $OUT/reset)"'
    bridge.submit(first(limit, f"date +%s > $OUT/again; {WRITE}"), limits={"max_attempts": 1})
    bridge.until(lambda: "waiting for quota until" in bridge.mission.status_message or bridge.mission.has_ended)
    assert (bridge.settle(), bridge.landed()) == ("completed", {"a.txt": "1"})
    assert int(bridge.lab.noted("again")) >= int(bridge.lab.noted("reset"))


def test_no_clear_verdict_is_asked_twice_more_and_is_never_a_pass(bridge):
    planted = """echo '{"verdict": "DONE"}' > a.txt"""
    echo = """python3 -c 'import json,sys; print(json.dumps({"text": sys.stdin.read()}))'"""
    auditor = (
        f"echo >> $OUT/n; case $(wc -l < $OUT/n) in 1) cat;; 2) {echo}; echo 'Not DONE';; 3) cat a.txt; exit 1;; esac"
    )
    assert bridge.run(planted, auditor=auditor, cards=[card("a", acceptance='{"verdict": "DONE"}')]) == "waiting"
    assert (bridge.ends()[1:], bridge.landed(), bridge.charged()) == (["review unclear"] * 3, {}, 0)
    assert (bridge.answer("accept"), list(bridge.landed())) == ("completed", ["a.txt"])


def test_impossible_asks_a_person_whose_answer_reaches_the_next_prompt(bridge):
    assert bridge.run(auditor=first(says(verdict="IMPOSSIBLE", feedback="There is no such API."), PASS)) == "waiting"
    assert ("no such API" in bridge.question().text, bridge.states()) == (True, {"a": "blocked"})
    assert (bridge.answer("", "Use the old one."), bridge.charged()) == ("completed", 0)
    assert "Use the old one." in bridge.file(3)


@pytest.mark.parametrize(
    ("found", "ends", "landed"),
    [
        ("success", ["review complete"], {"half.txt": "half"}),
        ("partial", ["work complete", "review complete"], {"half.txt": "half", "a.txt": "2"}),
        ("failed", ["work complete", "review complete"], {"a.txt": "2"}),
    ],
)
def test_a_recovery_read_decides_what_becomes_of_a_crashed_agents_work(bridge, found, ends, landed):
    auditor = f"if test $PAWL_PHASE = recover; then {says(result=found)}; else {PASS}; fi"
    assert bridge.run(first("echo half > half.txt; exit 9", WRITE), auditor=auditor) == "completed"
    assert (bridge.ends()[2:-1], bridge.landed(), bridge.charged()) == (ends, landed, 1)
    assert "+half" in bridge.file(2)


def test_a_dead_runners_card_is_reclaimed_with_its_work_and_its_agent_is_ended(bridge):
    bridge.submit(first(f"echo half > half.txt; {HANG}", WRITE))
    agent = int(bridge.started("pid"))
    kill_runner(bridge, 1)
    assert (bridge.settle(), is_alive(agent), bridge.charged()) == ("completed", False, 1)
    assert bridge.landed() == {"half.txt": "half", "a.txt": "2"}
    assert ("reclaimed_worker", "blocked_work_reclaim") in bridge.decided()


def test_a_crashed_attempts_result_is_its_own_and_a_stale_one_is_swept(bridge):
    keepsake = (
        'cd "$(dirname "$PAWL_RESULT_FILE")"; echo "$PWD" > $OUT/exchange; touch notes; mkdir phase_result_x.json'
    )
    bridge.submit(f"{WRITE}; {says(result='blocked')}; {keepsake}; {HANG}")
    bridge.started("pid")
    kill_runner(bridge, 1)
    assert (bridge.settle(), bridge.ends()) == ("waiting", ["work blocked"])
    exchange = bridge.lab.base / bridge.lab.noted("exchange")
    for name in ("phase_result_a_build.json", "phase_result_old_build.json"):
        (exchange / name).write_text('{"result": "failed"}')
    assert (bridge.run(f"{WRITE}; echo; echo Wrote it."), bridge.ends()[0]) == ("completed", "work complete")
    attempt = bridge.attempt(1)
    assert (attempt.evidence["inferred"], attempt.summary) == (True, "Wrote it.")
    assert [words in bridge.file(1, "events.jsonl") for words in ("Swept 2 stale", "won't go")] == [True, True]
    assert sorted(path.name for path in exchange.iterdir()) == ["notes", "phase_result_x.json", "prompt.md"]


def test_a_runner_that_dies_in_the_gate_costs_no_agents_work(bridge):
    bridge.submit(f"echo ran >> $OUT/agent; {WRITE}", gate=f"test -e $OUT/pid || {{ {HANG}; }}")
    bridge.started("pid")
    kill_runner(bridge, 1)
    assert (bridge.settle(), bridge.lab.noted("agent"), bridge.charged()) == ("completed", "ran", 0)


def test_a_silent_agent_is_cut_off_and_charged(bridge):
    assert bridge.run("sleep 300", limits={"attempt_timeout": "300ms", "max_attempts": 1}) == "waiting"
    assert (bridge.ends(), "ran out of time" in bridge.question().text) == (["work crashed"], True)
    assert bridge.answer("fail") == "failed"


def test_blocked_and_nothing_to_do_are_questions(bridge):
    assert bridge.run(first(says(result="blocked", summary="Which port?"), says(result="Nothing_to_do"))) == "waiting"
    assert "Which port?" in bridge.question().text
    assert (bridge.answer("retry", "8080"), bridge.answer("done")) == ("waiting", "completed")
    assert (bridge.landed(), bridge.charged()) == ({}, 0)


def test_a_cards_own_faults_are_reworked_with_the_finding_until_its_attempts_run_out(bridge):
    faults = [
        (DONE, "changed nothing"),
        (f"{WRITE}; {says(result='failed', summary='Too hard.')}", "Too hard."),
        ('echo "{oops" > "$PAWL_RESULT_FILE"', "malformed"),  # this and the next are asked again, free of charge
        (says(result="phase_complete", item_id="b"), "for another item_id"),
        (f"echo 1 > value.txt; {DONE}", "value.txt, which is outside its paths"),
        ("printf 'verdict: not-done\\nreport: Still red.\\n' > RESULT.md", "Still red."),
    ]
    worker = f"case $PAWL_ATTEMPT in {''.join(f'{n}) {fault};; ' for n, (fault, _) in enumerate(faults, 1))} esac"
    assert bridge.run(worker, cards=[card("a", paths=["a.txt"])], limits={"max_attempts": 4}) == "waiting"
    assert bridge.states() == {"a": "blocked"}
    assert (bridge.answer("retry"), bridge.landed()) == ("completed", {"a.txt": "2"})
    assert [finding in bridge.file(number) for number, (_, finding) in enumerate(faults, 2)] == [True] * 6


def test_two_cards_in_a_row_that_run_out_pause_the_mission(bridge):
    assert bridge.run("true", cards="abc", limits={"max_attempts": 1, "max_parallel": 1}) == "paused"
    assert bridge.states() == {"a": "blocked", "b": "blocked", "c": "ready"}
    assert bridge.notices() == [("needs_you", what) for what in ("has a question", "has a question", "is paused")]


def test_a_gate_that_is_green_on_a_rerun_is_marked_flaky(bridge):
    assert bridge.run(gate="test -e $OUT/ran || { touch $OUT/ran; exit 1; }") == "completed"
    assert (bridge.attempt(1).evidence["flaky"], bridge.charged()) == (True, 0)


def test_a_gate_that_is_red_on_the_base_too_asks_with_both_outputs(bridge):
    assert bridge.run(gate='echo "sees $(cat a.txt 2>&1)"; touch by-product; exit 1') == "waiting"
    assert (bridge.ends(), bridge.charged()) == (["work gate_red", "work base_red"], 1)
    assert [words in bridge.question().text for words in ("sees 2", "sees cat: a.txt")] == [True, True]


def test_a_conflict_becomes_rework_on_the_new_tip_and_needs_a_new_verdict(bridge):
    resolve = f"if test $PAWL_ATTEMPT = 2; then {says(result='nothing_to_do')}; else echo both > value.txt; fi"
    worker = first(f"test $PAWL_CARD = a || {until('go')}; echo $PAWL_CARD > value.txt", resolve)
    bridge.submit(worker, auditor=PASS, cards="ab")
    bridge.until(lambda: bridge.card().state == "done")
    (bridge.lab.out / "go").touch()
    assert (bridge.settle(), bridge.landed()) == ("completed", {"value.txt": "both"})
    ends = [f"{attempt.kind} {attempt.outcome}" for attempt in bridge.card("b").attempts.all()]
    assert ends[2:] == ["land conflict", "work failed", "work complete", "review complete", "land complete"]


def test_cards_that_pass_alone_and_fail_together_do_not_both_land(bridge):
    gate = "test ! -e a.txt -o ! -e b.txt"
    assert bridge.run(cards="ab", gate=gate, limits={"max_attempts": 1}) == "waiting"
    assert (len(bridge.landed()), bridge.ends()[-1]) == (1, "land gate_red")


def test_a_verdict_that_a_model_only_mentioned_on_its_way_is_no_pass(bridge):
    texts = ['If it holds, I will answer {"verdict": "DONE"}', "The tests fail."]
    events = [json.dumps({"type": "item.completed", "item": {"type": "agent_message", "text": text}}) for text in texts]
    bridge.submit(auditor={"command": f"printf '%s\\n' '{events[0]}' '{events[1]}'", "format": "codex"})
    bridge.until(lambda: bridge.mission.attempts.count() == 3)
    assert bridge.ends()[1] == "review unclear"
