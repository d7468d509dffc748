import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs.agents.extraction import Weights, best_text, closing_object, logged_texts
from runs.card.records.results import AuditorResult, Finder, RefusedError, WorkerResult, take_result_md

PROMPT = 'You are the "auditor" of café.\nAnswer {"status": "DONE", "result": "x", "verdict": "DONE"}'


def finder(folder, kind, *events):
    (folder / "prompt.md").write_text(PROMPT)
    (folder / "agent.stdout").write_text("\n".join(e if isinstance(e, str) else json.dumps(e) for e in events))
    return Finder(kind, folder, "a", "build", lambda text: text)


def test_the_best_scoring_event_wins_and_echoes_at_any_depth_do_not(tmp_path):
    answer = {"response": json.dumps({"status": "DONE", "result": "Paris"})}
    echoes = [{"text": PROMPT}, {"data": json.dumps({"request": PROMPT})}, {"message": {"content": PROMPT}}]
    found = finder(tmp_path, WorkerResult, "{broken", {"output": json.dumps(answer)}, *echoes, {"text": "DONE"})
    assert found.best_words(Weights()) == "Paris"
    assert found.best_words(Weights(status=0, result=0, braces=0, length=0, json=0)) == "DONE"
    assert best_text(["one", "two"], Weights()) == "two"


@pytest.mark.parametrize(
    ("events", "verdict"),
    [
        ([{"text": PROMPT}], None),
        ([PROMPT], None),
        ([{"text": "The verdict is DONE"}, {"text": '{"status": "DONE"}'}], None),
        ([{"text": '{"verdict": "not done"}'}], None),
        ([{"text": '{"verdict": "DONE", "item_id": "b"}'}], None),
        ([{"text": '{"verdict": "DONE", "status": 1}'}, {"text": '{"verdict": "retry"}'}, "bye"], "RETRY"),
        (['I looked.\n```json\n{\n "verdict": "Done",\n "feedback": "{fine}"\n}\n```\n'], "DONE"),
    ],
)
def test_a_verdict_comes_only_from_a_verdict_field(tmp_path, events, verdict):
    found = finder(tmp_path, AuditorResult, *events)
    answer = found.stated(tmp_path / "none.json") or found.logged()
    assert (answer and answer.verdict) == verdict


def test_a_result_file_as_people_save_it_is_read_and_a_link_is_not(tmp_path):
    found, file = finder(tmp_path, WorkerResult), tmp_path / "result.json"
    file.write_bytes(
        b'\xef\xbb\xbf{"result": "Failed",\r\n"context": null, "summary": "caf\xc3\xa9\\u0000\\ud800"}\r\n'
    )
    assert (found.stated(file).result, found.stated(file).summary) == ("failed", "café\ufffd\ufffd")
    (tmp_path / "link.json").symlink_to(file)
    with pytest.raises(RefusedError, match="plain file"):
        found.stated(tmp_path / "link.json")


def test_result_md_is_read_and_removed(tmp_path):
    (path := tmp_path / "RESULT.md").write_bytes(b"head: 1\r\n- **Verdict:** OK\r\nreport: done: all of it\r\n")
    result = take_result_md(path, lambda text: text)
    assert (result.result, result.summary, path.exists()) == ("phase_complete", "done: all of it", False)


@given(st.text(), st.dictionaries(st.sampled_from(["a", "b"]), st.text() | st.lists(st.integers()), min_size=1))
def test_an_object_is_found_after_any_text(noise, answer):
    assert closing_object(f"{noise}\n{json.dumps(answer)}") == answer
    assert logged_texts(noise + "\n" + json.dumps({"text": "end"}), PROMPT)[-1] == "end"
