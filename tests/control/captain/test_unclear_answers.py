"""An answer that people would understand is acted on. One that they wouldn't is asked for again, and never lands."""

import json
import shlex

import pytest

from tests.support.missions import DONE, PASS, WRITE, card, first, says

pytestmark = pytest.mark.slow


def prints(text):
    return f"printf '%s\\n' {shlex.quote(text)}"


def test_a_worker_that_says_it_is_blocked_in_any_way_asks_a_person(bridge):
    replies = {
        "fenced": prints('```json\n{"result": "blocked"}\n```\nWhich port?'),
        "status": says(status="Blocked", reason="Which port?"),
        "prose": prints("Half is in, but I can't proceed. Which port?"),
    }
    cases = "".join(f"{key}) {reply};; " for key, reply in replies.items())
    assert bridge.run(f"{WRITE}; case $PAWL_CARD in {cases} esac", cards=list(replies)) == "waiting"
    assert bridge.ends() == ["work blocked"] * 3
    assert ["Which port?" in question.text for question in bridge.mission.questions.all()] == [True] * 3
    assert bridge.landed() == {}


def test_an_unreadable_result_is_asked_for_again_with_the_work_and_the_feedback_kept(bridge):
    unreadable = says(result="sort of")
    worker = f"case $PAWL_ATTEMPT in 1) {WRITE};; 2) echo more > b.txt; {unreadable};; 3) {DONE};; esac"
    auditor = first(prints("It needs b.txt.\n```\nRETRY\n```\nSources: a.txt"), PASS)
    assert bridge.run(worker, auditor=auditor) == "completed"
    assert bridge.ends()[:4] == ["work complete", "review retry", "work unclear", "work complete"]
    assert "It needs b.txt." in bridge.file(3)
    assert "It needs b.txt." in bridge.file(4)
    assert "'sort of', which is none of phase_complete" in bridge.file(4)
    assert bridge.landed() == {"a.txt": "1", "b.txt": "more"}
    assert bridge.charged() == 1


def test_a_worker_that_stays_unclear_goes_to_a_person_and_silence_is_no_answer_then(bridge):
    unfinished = prints("I didn't finish the second half.")
    broken = prints('{"result": "phase_complete", "summary": "cut')
    assert bridge.run(f"case $PAWL_ATTEMPT in 1) {WRITE}; {unfinished};; 3) {broken};; esac") == "waiting"
    assert bridge.ends() == ["work unclear"] * 3
    assert bridge.question().kind == "unclear"
    assert "cut short" in bridge.question().text
    assert bridge.landed() == {}
    assert bridge.charged() == 0
    assert bridge.answer("done") == "completed"
    assert bridge.landed() == {"a.txt": "1"}


def test_a_known_program_that_gives_no_result_and_tells_of_no_work_is_asked_again(bridge):
    def ends_with(text):
        message = {"type": "item.completed", "item": {"id": "1", "type": "agent_message", "text": text}}
        return prints(json.dumps(message))

    command = first(f"{WRITE}; {ends_with('The schema is ambiguous.')}", DONE)
    assert bridge.run({"command": command, "format": "codex"}) == "completed"
    assert bridge.ends()[:2] == ["work unclear", "work complete"]
    assert "doesn't say that the work is done" in bridge.file(2)


def test_a_word_of_success_before_a_crash_is_a_crash(bridge):
    assert bridge.run(f"{WRITE}; echo 'Result: PASS'; exit 3", limits={"max_attempts": 1}) == "waiting"
    assert bridge.ends() == ["work crashed"]


def test_an_auditor_that_contradicts_itself_is_told_so(bridge):
    auditor = first(prints('Verdict: RETRY\n{"verdict": "DONE"}'), prints("Verdict: approved\nSources: a.txt"))
    assert bridge.run(auditor=auditor) == "completed"
    assert bridge.ends()[1:3] == ["review unclear", "review complete"]
    assert "it says both RETRY and DONE" in bridge.file(3)


def test_an_unreadable_recovery_read_is_asked_for_again_and_then_goes_to_a_person(bridge):
    auditor = f"if test $PAWL_PHASE = recover; then {says(result='hard to say')}; else {PASS}; fi"
    assert bridge.run(first("echo half > half.txt; exit 9", WRITE), auditor=auditor) == "waiting"
    assert bridge.ends() == ["work crashed", *["recover unclear"] * 3]
    assert "'hard to say'" in bridge.file(3)
    assert bridge.answer("retry") == "completed"
    assert bridge.landed() == {"half.txt": "half", "a.txt": "2"}


def test_a_planner_is_told_why_its_plan_could_not_be_read(bridge):
    plan = prints(f"```\n{{'cards': [{card('a')!r},]}}\n```\nShall I go on?")
    bridge.run(planner=first(prints('{"cards": [{"title": "A"}, {"ti'), plan), cards=[])
    assert bridge.ends() == ["plan unclear", "plan complete"]
    assert "cut short" in bridge.file(2)
    assert bridge.states() == {"a": "proposed"}
