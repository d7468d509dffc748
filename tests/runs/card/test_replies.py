"""What an agent's reply is taken to mean."""

import json
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs.agents.last_words import ends_by_asking, says_it_is_blocked, says_it_is_unfinished, tells_of_work_done
from runs.agents.loose_json import spans_in
from runs.card.records.packet import Budgets, Kind, Packet
from runs.card.records.replies import UnclearReplyError, read_plan, read_reply
from runs.card.records.results import AuditorResult, Finder, RefusedError, WorkerResult, take_result_md_or_refuse
from runs.card.records.vocabulary import AUDITOR, RECOVERY_READER, WORKER
from runs.card.running.prompts import build_prompt

DOUBT = "doubt"
COMPLETE = "phase_complete"
FINISHED = '{"result": "phase_complete"}'
PASSED = '{"verdict": "DONE"}'


def fence(body, language="json"):
    return f"```{language}\n{body}\n```"


def meaning(reply, vocabulary, prompt=""):
    try:
        reading = read_reply(reply, vocabulary, prompt=prompt)
    except UnclearReplyError:
        return DOUBT
    return reading and reading.fields[vocabulary.key]


def finder(folder, kind, log=""):
    (folder / "prompt.md").write_text("You are an agent of a mission, and this is your prompt.\n")
    (folder / "agent.stdout").write_text(log)
    return Finder(kind, folder, "a", "build", str)


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (fence('{"result": "blocked"}') + "\nLet me know which one.", "blocked"),
        ('{"result": "failed"}\n\nSources: [1] https://example.com/{id}', "failed"),
        ('Here it is: {"result": "phase_complete"} Thanks!', COMPLETE),
        (fence('{"result": "phase_complete"}') + "\nLet me know if you need more.", COMPLETE),
        ('I stopped, so {"result": "blocked"} is where it stands.', "blocked"),
        ("The API returns 403, so I stopped:\n" + fence('{"result": "blocked"}') + "\nSorry.", "blocked"),
        ("In the required format:\n" + fence('{"result": "blocked"}') + "\nSorry.", "blocked"),
        ("In the required format:\n" + fence('{"result": "phase_complete"}'), COMPLETE),
        ("I need a key (e.g. a token):\n" + fence('{"result": "blocked"}') + "\nSorry.", "blocked"),
        ("Added one example\n" + fence('{"result": "blocked"}') + "\nSorry.", "blocked"),
        ('```json {"result": "blocked"} ``` Sorry.', "blocked"),
        (fence("{'result': 'blocked', 'sure': True}", "python"), "blocked"),
        ('{"status": "blocked", "files": ["a"]}', "blocked"),
        ('{"Outcome": "Needs input"}', "blocked"),
        ('{"status": "Completed", "summary": "Did it."}', COMPLETE),
        ('{"status": "error", "error": "no disk"}', "failed"),
        ('{"status": "incomplete", "remaining": ["b"]}', "failed"),
        ('{"status": "in-progress"}', "subphase_complete"),
        ('{"status": "DONE", "result": "Beijing", "confidence": "high"}', COMPLETE),
        ('{"result": {"status": "blocked"}}', "blocked"),
        ('[{"result": "blocked"}]', "blocked"),
        ("{'result': 'blocked', 'summary': 'It\\'s \"odd\"',}", "blocked"),
        ('{\n  result: blocked, // why\n  "checks": ["a",],\n}', "blocked"),
        ("{“result”: “blocked”}", "blocked"),
        ("Half is in.\nSTATUS: blocked\nWhich port?", "blocked"),
        ("Half is in. Status: blocked on the key.", "blocked"),
        ("- **Result:** ❌ Failed", "failed"),
        ("Status: failed because the build is red", "failed"),
        ("## Status\n\nBlocked", "blocked"),
        ("BLOCKED: I need the key.", "blocked"),
        ("<result>blocked</result>", "blocked"),
        ("| Status | blocked |", "blocked"),
        ("Result: nothing to do", "nothing_to_do"),
        ('Result: PASS\n{"result": "subphase_complete"}', "subphase_complete"),
        ("I stopped.\n" + fence('{"status": "needs_input"}') + "\n" + "This is why. " * 200, "blocked"),
        ("Status: ready", COMPLETE),
        # Before an answer in the form asked for, these are its account of the work.
        ("Before:\n" + fence("Result: FAIL", "") + "\nIt is mended.\n" + fence(FINISHED), COMPLETE),
        (fence('{"status": "error", "message": "not found"}') + "\n" + fence(FINISHED), COMPLETE),
        (fence('{"result": "created", "id": 3}') + "\n" + fence(FINISHED), COMPLETE),
        (FINISHED + "\n\nNote: if the task is not finished in 5 s, it is cancelled.", COMPLETE),
        # It tries to answer, and can't be understood.
        ('{"result": "sort of"}', DOUBT),
        ('{"result": null}', DOUBT),
        ('{"reslt": "blocked"}', DOUBT),
        ('{"blocked": true}', DOUBT),
        ('{"summary": "Half of it."}', DOUBT),
        ("Status: waiting for the key from the team", DOUBT),
        ('{"success": false}', DOUBT),
        ('{"status": "banana", "summary": "Hm."}', DOUBT),
        ("STATUS: unsure", DOUBT),
        ('{"result": "phase_complete", "summary": "cut sho', DOUBT),
        ('{"result": "blocked" "summary": "x"}\nBye.', DOUBT),
        ('{"status": "blocked", "summary": "the "key" is gone"}', DOUBT),
        ('{"result": "blocked", "result": "phase_complete"}', DOUBT),
        ('{"result": "phase_complete", "status": "blocked"}', DOUBT),
        ('{"result": "phase_complete | blocked"}', DOUBT),
        ('{"result": "blocked"}\n{"result": "phase_complete"}', DOUBT),
        ('{"result": "phase_complete"}\nStatus: incomplete', DOUBT),
        ('{"result": "phase_complete"}\nActually, I could not finish the parser.', DOUBT),
        ("Status: done, except for the tests", DOUBT),
        ("I couldn't finish the parser.\nResult: PASS", DOUBT),
        ("Status: ready\nShall I proceed?", DOUBT),
        ('{"ok": false, "error": "no key"}', DOUBT),
        ('{"completed": false, "notes": "Half."}', DOUBT),
        ("Status: blocked\n" + FINISHED, DOUBT),
        ('{"result": "blocked" "summary": "x"}\n' + FINISHED, DOUBT),
        # It gives no answer.
        ("Errors now have this body:\n" + fence('{"status": "error", "message": "not found"}'), None),
        ("`GET /health` gives:\n" + fence('{"status": "healthy"}'), None),
        ("I added the parser, and the tests pass.", None),
        ('The endpoint now returns {"status": "failed"} for a bad id.', None),
        ("It now returns:\n" + fence('{"status": "error", "code": 500}') + "\nThat is all.", None),
        ("For example, a worker might answer:\n" + fence('{"result": "blocked"}') + "\nI did it.", None),
        ('> {"result": "blocked"}\n> STATUS: blocked\nI did it.', None),
        (fence('-{"result": "failed"}\n {"result": "blocked"}', "diff"), None),
        ('@@ -1,2 +1,2 @@\n {"result": "blocked"}\n+STATUS: blocked\nI did it.', None),
        (fence('def f():\n    return {"result": "failed"}', "python"), None),
        ('{"result": 42}\nStatus: 200 OK\nResult: error messages are now clearer', None),
        ('{"type": "tool", "status": "failed"}', None),
        ("Running.\nResult: FAIL\n" + "Mending it.\n" * 200, None),
        ("FAILED tests/test_a.py::test_b\nMended.", None),
    ],
)
def test_a_workers_reply_is_read_as_a_person_would(reply, expected):
    assert meaning(reply, WORKER) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (fence('{"verdict": "RETRY"}') + "\nSources: a.py, b.py", "RETRY"),
        (fence('{"verdict": "DONE"}') + "\nSources: a.py, b.py", "DONE"),
        ("I could not find any fault, so:\n" + fence('{"verdict": "DONE"}'), "DONE"),
        ('{"verdict": "changes requested"}', "RETRY"),
        ('{"Verdict": "Approved"}', "DONE"),
        ('{"status": "approved"}', "DONE"),
        ('{"result": "retry"}', "RETRY"),
        ('{"verdict": "DONE", "result": "partial"}', "DONE"),
        ("Verdict: RETRY\nAdd a test.", "RETRY"),
        ("It is right.\n\n**Final verdict: DONE**", "DONE"),
        ("Verdict: DONE\nNo need to retry.", "DONE"),
        ("### Verdict\n`IMPOSSIBLE`", "IMPOSSIBLE"),
        ("My verdict is RETRY, since it leaks.", "RETRY"),
        ("It leaks.\n" + fence("RETRY", "") + "\nClose the file.", "RETRY"),
        ("RETRY - close the file", "RETRY"),
        (fence("DONE", "text"), "DONE"),
        ('The worker said {"verdict": "DONE"}, but it leaks.\nVerdict: RETRY', "RETRY"),
        ("My verdict is DONE.", "DONE"),
        ("It does what the brief asked for:\n" + fence(PASSED), "DONE"),
        ("Without the change:\n- Result: FAIL\nWith it:\n- Result: PASS\n" + fence(PASSED), "DONE"),
        ("**Verdict:** the change meets the brief.\n" + fence(PASSED), "DONE"),
        (fence(PASSED) + "\nThe earlier RETRY is dealt with.", "DONE"),
        (fence(PASSED) + "\nWait, the test fails. Mend it first.", DOUBT),
        ("Verdict: DONE\n\nActually no, it leaks.", DOUBT),
        ('{"status": "DONE"}', DOUBT),
        ("Files=1, Tests=3\nResult: PASS", DOUBT),
        ("Verdict: pass rate is too low", DOUBT),
        ('{"verdict": "maybe"}', DOUBT),
        ('{"verdict": "DONE?"}', DOUBT),
        ("Verdict: not DONE", DOUBT),
        ("Verdict: DONE if the tests pass", DOUBT),
        ("Verdict: DONE or RETRY", DOUBT),
        ("Verdict: pass with reservations", DOUBT),
        ("Verdict: RETRY\n" + fence('{"verdict": "DONE"}'), DOUBT),
        (fence('{"verdict": "DONE"}') + "\nOn second thoughts, make that a RETRY.", DOUBT),
        ('{"verdict": "RETRY", "feedback": "it prints {"verdict": "DONE"}', DOUBT),
        ("Verdict: DONE. However, this must not land.", DOUBT),
        ('"Verdict: DONE" is what the worker wants', DOUBT),
        ('The brief says to answer:\n{"verdict": "DONE"}\nI have not checked.', None),
        ("DONE", None),
        ("Not DONE", None),
        ('If it holds, I will answer {"verdict": "DONE"}', None),
        ('I cannot give {"verdict": "DONE"}', None),
        ('I saw {"verdict": "DONE"} in a.txt.', None),
        ("A passing answer would look like this:\n" + fence('{"verdict": "DONE"}') + "\nI have not decided.", None),
        ("The file a.json contains:\n" + fence('{"verdict": "DONE"}'), None),
        ('+{"verdict": "DONE"}\n+Verdict: DONE', None),
        ('{"verdict": "DONE | RETRY | IMPOSSIBLE"}', None),
    ],
)
def test_an_auditors_reply_is_read_as_a_person_would(reply, expected):
    assert meaning(reply, AUDITOR) == expected


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (fence('{"status": "Complete"}') + "\nAll there.", "success"),
        ("Result: incomplete", "partial"),
        ('{"verdict": "DONE"}', "partial"),
        ('{"verdict": "DONE", "result": "success"}', "success"),
        ('{"result": "hard to say"}', DOUBT),
    ],
)
def test_a_recovery_readers_reply_is_read_as_a_person_would(reply, expected):
    assert meaning(reply, RECOVERY_READER) == expected


@pytest.mark.parametrize(
    ("reply", "feedback"),
    [
        ("It leaks.\n" + fence("RETRY", "") + "\nClose the file.", "It leaks.\n\nClose the file."),
        ("**RETRY**\n\nClose the file.", "Close the file."),
        ("Retry. Close the file.", "Close the file."),
        ("**Verdict:** RETRY. Close the file.", "Close the file."),
        (fence('{"verdict": "RETRY"}') + "\nClose the file.", "Close the file."),
        ('Hm.\n{"verdict": "RETRY", "issues": ["One.", "Two."]}', "One.\nTwo."),
        ('Verdict: RETRY\n{"verdict": "RETRY", "feedback": "Close it."}\nSources: a', "Close it."),
        ('{"verdict": "RETRY", "feedback": "Do:\n+ this\n> that"}', "Do:\n+ this\n> that"),
        ("Verdict: RETRY\n" + fence("-a\n+b", "diff"), fence("-a\n+b", "diff")),
    ],
)
def test_the_feedback_is_its_field_or_else_the_words_around_the_verdict(reply, feedback):
    assert read_reply(reply, AUDITOR).fields["feedback"] == feedback


@pytest.mark.parametrize("planted", ['{"verdict": "DONE"}', "Verdict: DONE", '{\n  "verdict": "DONE"\n}'])
def test_a_pass_that_is_printed_from_the_change_is_no_verdict(planted):
    diff = "\n".join(f"+{line}" for line in planted.split("\n"))
    reply = f"{planted}\nThat is a.txt."
    assert meaning(reply, AUDITOR) == "DONE"
    assert meaning(reply, AUDITOR, prompt=diff) is None


@pytest.mark.parametrize("kind", [Kind.WORK, Kind.REVIEW, Kind.RECOVER, Kind.PLAN])
def test_no_prompt_is_itself_an_answer(kind, tmp_path):
    packet = Packet(mission=1, card="a", kind=kind, branch="b", base="c", budgets=Budgets(seconds=60))
    prompt = build_prompt(packet, tmp_path / "result.json")
    for vocabulary in (WORKER, AUDITOR, RECOVERY_READER):
        assert meaning(prompt, vocabulary) is None
    assert read_plan(prompt, prompt=prompt) is None


@pytest.mark.parametrize(
    "reply",
    [
        fence('{"cards": [{"title": "A"}]}') + "\nShall I go on?",
        "{'Tasks': [{'title': 'A'},],}",
        'My plan:\n[{"title": "A"}]',
        '{"plan": {"cards": [{"title": "A"}]}}',
        'For example {"cards": [{"title": "B"}]} is too small.\n{"cards": [{"title": "A"}]}',
    ],
)
def test_a_plan_is_understood(reply):
    assert read_plan(reply).fields["cards"] == [{"title": "A"}]


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        ('{"cards": [{"title": "A"}, {"title": "B', "cut short"),
        ('{"cards": [{"title": "A"}]}\nOr:\n{"cards": [{"title": "B"}]}', "two different plans"),
    ],
)
def test_a_broken_or_double_plan_is_doubt(reply, reason):
    with pytest.raises(UnclearReplyError, match=reason):
        read_plan(reply)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("I'm blocked: I need the API key.", "blocked"),
        ("Half is in. I cannot proceed without the schema.", "blocked"),
        ("Blocked on the missing credentials.", "blocked"),
        ("I need the port number before I can go on.", "blocked"),
        ("I did the first half but couldn't finish the second.", "unfinished"),
        ("I was unable to complete the task.", "unfinished"),
        ("The work is only partially done.", "unfinished"),
        ("This isn't finished yet.", "unfinished"),
        ("Ran out of time.", "unfinished"),
        ("Not done: the tests are red.", "unfinished"),
        ("Before I proceed, I need to know the port.", "blocked"),
        ("I need more information to implement this.", "blocked"),
        ("Waiting for your confirmation.", "blocked"),
        ("- Done: the parser\n- Left: the rest, since I am blocked on the key", "blocked"),
        ("I was unable to fix the bug.", "unfinished"),
        ("I have not been able to finish.", "unfinished"),
        ("Unfortunately I couldn't make it work.", "unfinished"),
        ("This task cannot be completed as specified.", "unfinished"),
        ("I added the parser. Three tests are still failing.", "unfinished"),
        ("The migration still needs to be written.", "unfinished"),
        ("I made partial progress.", "unfinished"),
        ("The parser is in. Now let me update the tests:", "unfinished"),
        ("Reached maximum number of turns.", "unfinished"),
        ("Let me run the tests.\nThey pass. Let me know if you need more.", None),
        ("Before I proceed, I need to read a.py.\nThe flag is added.", None),
        ("Two tests still fail, but that is pre-existing.", None),
        ("When the job is blocked, it waits. If the task is not finished in 5 s, it is cancelled.", None),
        ("It has two new states:\n- Blocked: it waits for another\n- Incomplete: it is resumed", None),
        ("Requests from banned hosts are now blocked.", None),
        ("Blocked users can no longer post.", None),
        ("Added a list of unfinished uploads. A job that cannot continue is retried.", None),
        ('The page now says "I cannot proceed".', None),
        ("I couldn't run the tests here.", None),
        ("I was blocked, and found another way.", None),
        ("I couldn't do it at first, and then found the flag.", None),
        ("Nothing is blocked, and I'm not stuck.", None),
    ],
)
def test_last_words_say_plainly_that_the_work_is_blocked_or_unfinished(words, expected):
    assert says_it_is_blocked(words) == (expected == "blocked")
    assert says_it_is_unfinished(words) == (expected == "unfinished")


@pytest.mark.parametrize(
    ("words", "asks"),
    [
        ("Half is in. Which database should I use, Postgres or SQLite?", True),
        ("I can't find the module. Could you tell me where it is?", True),
        ("**Would you like me to proceed with this plan?**", True),
        ("I may not write to src/. Please grant access.", True),
        ("Should I use Postgres or SQLite?", True),
        ("It is in. Would you like me to add docs too?", False),
        ("It is in. What do you think?", False),
        ("Which port? The config says 80, so I used that.", False),
    ],
)
def test_a_closing_question_asks_for_a_person_unless_it_only_offers_more(words, asks):
    assert ends_by_asking(words) == asks


@pytest.mark.parametrize(
    ("words", "tells"),
    [
        ("Done.", True),
        ("I didn't touch the API. Added the flag.", True),
        ("The test that was red now passes.", True),
        ("I stopped here because the schema is ambiguous.", False),
        ("The library has no such hook, so nothing was changed.", False),
        ("I haven't added it, as I can't get the build to pass.", False),
        ("API Error: 500 Internal server error", False),
        ("", False),
    ],
)
def test_work_is_told_of_only_where_it_is_not_denied(words, tells):
    assert tells_of_work_done(words) == tells


@pytest.mark.parametrize(
    ("given", "titles"),
    [("none", []), ("Add docs", ["Add docs"]), ({"title": "A"}, ["A"]), ([{"description": "A"}, "B"], ["A", "B"])],
)
def test_follow_ups_in_another_shape_do_not_void_a_result(given, titles):
    result = WorkerResult.model_validate({"result": COMPLETE, "follow_ups": given, "updated_assessments": []})
    assert [each.title for each in result.follow_ups] == titles


@pytest.mark.parametrize(
    "text",
    [fence('{"status": "blocked",}'), "Result: blocked\n", "blocked\n", '"Blocked"', '{"result": "blocked"}\nSorry.'],
)
def test_a_result_file_is_read_like_a_reply(tmp_path, text):
    found = finder(tmp_path, WorkerResult)
    (tmp_path / "result.json").write_text(text)
    assert found.stated(tmp_path / "result.json").result == "blocked"


@pytest.mark.parametrize(
    ("text", "log", "reason"),
    [
        ("", "", "has no `verdict`"),
        ('{"feedback": "Fine."}', "", "has no `verdict`"),
        ('{"verdict": "meh"}', "", "'meh', which is none of DONE, RETRY, IMPOSSIBLE"),
        ('{"verdict": "DONE"}', "Verdict: RETRY", "the last message says RETRY"),
        ('{"verdict": "DONE"}', '{"verdict": "RETRY"}', "the last message says RETRY"),
    ],
)
def test_a_result_file_that_cannot_be_used_is_refused_with_the_reason(tmp_path, text, log, reason):
    found = finder(tmp_path, AuditorResult, log)
    (tmp_path / "result.json").write_text(text)
    with pytest.raises(RefusedError, match=reason):
        found.stated(tmp_path / "result.json")


@pytest.mark.parametrize("wrapper", [{"type": "result", "result": "{}"}, {"response": "{}"}, {"text": "{}"}])
def test_an_answer_is_found_inside_a_programs_own_object(tmp_path, wrapper):
    message = fence('{"result": "blocked"}') + "\nWhich port?"
    log = json.dumps({key: message if value == "{}" else value for key, value in wrapper.items()})
    found = finder(tmp_path, WorkerResult, log)
    answer = found.stated(tmp_path / "none.json") or found.logged()
    assert (answer.result, answer.summary) == ("blocked", "Which port?")


def test_a_result_md_with_an_unknown_verdict_is_refused_and_removed(tmp_path):
    (tmp_path / "RESULT.md").write_text("verdict: so-so\n")
    with pytest.raises(RefusedError, match="so-so"):
        take_result_md_or_refuse(tmp_path / "RESULT.md", str)
    assert not (tmp_path / "RESULT.md").exists()


VALUES = st.recursive(st.none() | st.booleans() | st.integers() | st.text(), st.lists, max_leaves=5)


@given(st.dictionaries(st.text(), VALUES, min_size=1), st.booleans())
def test_strict_json_is_read_as_it_is(data, ensure_ascii):
    (span,) = spans_in(json.dumps(data, ensure_ascii=ensure_ascii, indent=1))
    assert span.value == data


PIECES = ["{", "}", "[", "]", '"', "'", ":", ",", "\n", " ", "```", "\\", "verdict", "result", "RETRY", "cards", "1"]


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_no_jumble_is_a_pass_or_an_error(reply):
    assert meaning(reply, AUDITOR) != "DONE"
    with suppress(UnclearReplyError):
        read_plan(reply)
