"""A resumed run is charged for itself alone, whichever way its program counts."""

import json
import sqlite3
from contextlib import closing

import pytest

from runs.agents.conversation import AgentStart, CannotResumeError, Conversation, RunningTotal
from runs.agents.settings import AgentSettings
from runs.agents.usage import Charge, Spend, Tokens
from runs.attempt.agent import AgentNote, spend_in, words_to_resume
from runs.files import documents


def resuming(program, totals, **keys):
    conversation = Conversation(program=program, id="earlier", folder="/tree", totals=totals)
    return AgentNote(format=program, start=AgentStart(resumed=conversation), **keys)


def left_by_a_kill(logs, note, *events):
    documents.save(logs / "agent.json", note, durable=False)
    (logs / "agent.stdout").write_text("".join(json.dumps(event) + "\n" for event in events))
    return spend_in(logs, Charge())


def claude_usage(tokens):
    return {"m": {"inputTokens": tokens, "costUSD": tokens / 100}}


@pytest.mark.parametrize(
    "result",
    [
        {"modelUsage": claude_usage(350), "model_usage_since_last_result": claude_usage(250)},
        {"modelUsage": claude_usage(350)},
        {"modelUsage": claude_usage(250)},
    ],
    ids=["tells its own part", "counts on", "counts anew"],
)
def test_claude_is_charged_for_this_run(tmp_path, result):
    note = resuming("claude", {"m": RunningTotal(tokens=Tokens(100), usd=1)})
    reply = {"type": "assistant", "message": {"id": "1", "content": [], "usage": {"input_tokens": 250}}}

    spend = left_by_a_kill(tmp_path, note, reply, {"type": "result", **result})

    assert spend.charged == Charge(usd=2.5, tokens=250)


def test_codex_is_charged_for_this_run_before_it_ends(tmp_path):
    totals = {"thread": RunningTotal(tokens=Tokens(1000, 100, 10))}
    note = resuming("codex", totals, log_places={"CODEX_HOME": str(tmp_path)})
    usage = {"input_tokens": 1300, "cached_input_tokens": 150, "output_tokens": 17}
    log = tmp_path / "sessions/2026/01/01/rollout-1-fork.jsonl"
    log.parent.mkdir(parents=True)
    log.write_text(json.dumps({"payload": {"info": {"total_token_usage": usage}}}) + "\n")

    spend = left_by_a_kill(tmp_path, note, {"type": "thread.started", "thread_id": "fork"})

    assert (spend.usage.input_tokens, spend.usage.output_tokens) == (300, 7)


def test_opencode_is_charged_for_the_new_work_of_an_earlier_child(tmp_path):
    counts = "tokens_input, tokens_cache_read, tokens_cache_write, tokens_output, tokens_reasoning"
    with closing(sqlite3.connect(tmp_path / "db")) as database:
        database.executescript(f"""
            CREATE TABLE part (session_id, time_created);
            CREATE TABLE session (id, parent_id, model, cost, {counts});
            INSERT INTO session VALUES ('fork', NULL, NULL, 9, 900, 0, 0, 0, 0);
            INSERT INTO session VALUES ('child', 'earlier', NULL, 3, 300, 0, 0, 0, 0);
        """)
    totals = {"child": RunningTotal(tokens=Tokens(100), usd=1)}
    note = resuming("opencode", totals, log_places={"OPENCODE_DB": str(tmp_path / "db")})
    step = {"type": "step_finish", "sessionID": "fork", "part": {"tokens": {"input": 50}, "cost": 0.5}}

    assert left_by_a_kill(tmp_path, note, step).charged == Charge(usd=2.5, tokens=250)


def test_a_failed_resume_is_still_counted_after_a_kill(tmp_path):
    start = AgentStart(why_afresh="it failed", failed_try=Spend(charged=Charge(usd=1, tokens=100)))

    spend = left_by_a_kill(
        tmp_path, AgentNote(format="claude", start=start), {"type": "result", "modelUsage": claude_usage(50)}
    )

    assert spend.charged == Charge(usd=1.5, tokens=150)


@pytest.mark.parametrize(
    ("program", "agent", "why"),
    [
        ("claude", {"preset": "codex"}, "another program"),
        ("claude", {"command": "claude", "stdin": "prompt", "format": "claude"}, "another program"),
        ("claude", {"preset": "claude", "model": "other"}, "another model"),
        ("claude", {"preset": "claude", "args": ["--continue"]}, "its args have --continue"),
        ("gemini", {"preset": "gemini", "args": ["--session-id=1"]}, "its args have --session-id"),
        ("gemini", {"preset": "gemini"}, "doesn't have its conversation"),
        ("opencode", {"preset": "opencode"}, "only in the checkout that it had"),
    ],
)
def test_a_conversation_that_does_not_fit_is_not_resumed(tmp_path, program, agent, why):
    settings = AgentSettings(**{"model": "m", "env": {"GEMINI_CLI_HOME": str(tmp_path)}} | agent)
    conversation = Conversation(program=program, model="m", id="earlier", folder="/tree")

    with pytest.raises(CannotResumeError, match=why):
        words_to_resume(settings, conversation, tmp_path)
