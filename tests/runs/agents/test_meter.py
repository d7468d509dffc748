"""Counting and pricing what a program's output leaves out."""

import json
import time
from datetime import UTC, datetime

import pytest

from runs.agents.budget import Caps
from runs.agents.default_prices import default_prices
from runs.agents.meter import Meter
from runs.agents.programs import PROGRAMS
from runs.agents.usage import Charge, Prices, Tokens

GPT = "gpt-5-codex"


def lines(*events):
    return "".join(json.dumps(event) + "\n" for event in events)


def log_thread(home, thread, tokens, *, parent=None, model=GPT, day="2030/01/31"):
    path = home / f".codex/sessions/{day}/rollout-T-{thread}.jsonl"
    path.parent.mkdir(parents=True, exist_ok=True)
    used = {"info": {"total_token_usage": {"input_tokens": tokens}}}
    path.write_text(
        lines(
            {"type": "session_meta", "payload": {"id": thread, "parent_thread_id": parent}},
            {"type": "turn_context", "payload": {"model": model}},
            {"type": "event_msg", "payload": used},
        )
    )


def codex_spend(home, *events, prices=None, model=None):
    meter = Meter(PROGRAMS["codex"].reader({"HOME": str(home)}), prices, Caps(), model=model)
    ending = {"type": "turn.completed", "usage": {"input_tokens": 1000}}
    meter.sift(lines({"type": "thread.started", "thread_id": "root"}, *events, ending).encode())
    return meter.spend(was_cut=False, has_failed=False, stand_in=Charge())


def test_codexs_descendants_are_counted_past_midnight_and_strangers_are_not(tmp_path):
    log_thread(tmp_path, "root", 1000)
    log_thread(tmp_path, "child", 200, parent="root", day="2030/02/01")
    log_thread(tmp_path, "a-grandchild", 30, parent="child", day="2030/02/01")
    log_thread(tmp_path, "stranger", 50_000)
    log_thread(tmp_path, "strangers-child", 60_000, parent="stranger")
    (tmp_path / ".codex/sessions/2030/02/01/rollout-T-damaged.jsonl").write_text("[\n")
    spend = codex_spend(tmp_path)
    assert spend.usage.input_tokens == 1230
    assert not spend.usage_is_partial


def test_a_child_without_a_log_makes_the_figures_a_least(tmp_path):
    log_thread(tmp_path, "root", 1000)
    item = {"type": "collab_tool_call", "tool": "spawn_agent", "receiver_thread_ids": ["lost"]}
    assert codex_spend(tmp_path, {"type": "item.completed", "item": item}).usage_is_partial


def test_each_thread_is_priced_by_its_own_model_unless_the_agent_has_prices(tmp_path):
    log_thread(tmp_path, "root", 1000)
    log_thread(tmp_path, "child", 200, parent="root", model="gpt-5-mini")
    listed = default_prices(GPT).of(Tokens(1000)) + default_prices("gpt-5-mini").of(Tokens(200))
    assert codex_spend(tmp_path).usage.usd == pytest.approx(listed)
    assert codex_spend(tmp_path, prices=Prices(input=1000, output=0)).usage.usd == pytest.approx(1.2)


def test_a_model_without_a_price_is_shown_as_unknown_and_charged_as_the_expected_one(tmp_path):
    log_thread(tmp_path, "root", 1000, model="home-made")
    spend = codex_spend(tmp_path, model=GPT)
    assert (spend.usage.usd, spend.cost_basis) == (None, "unknown")
    assert spend.charged.usd == pytest.approx(default_prices(GPT).of(Tokens(1000)))


def test_a_long_run_is_not_priced_as_one_long_request():
    prices = default_prices("gemini-3-pro-preview")
    assert prices.of(Tokens(5_000_000)) == pytest.approx(5000 * prices.of(Tokens(1000)))
    assert prices.cached_input < prices.input < prices.output


@pytest.mark.parametrize(
    ("words", "age", "went_on", "failure", "is_asleep"),
    [
        ("The usage limit has been reached", 30, False, "rate_limited", True),
        ("The usage limit has been reached", 30, True, None, False),
        ("Overloaded", 30, False, "provider_error", False),
        ("Rate limit exceeded", 300, False, "rate_limited", True),
        ("Words that nobody knows", 300, False, "provider_error", True),
        ("Prompt is too long", 300, False, None, False),
    ],
)
def test_opencodes_log_tells_what_it_waits_for(words, age, went_on, failure, is_asleep):
    reader = PROGRAMS["opencode"].reader({})
    at = time.time() - age
    reader.read(json.dumps({"type": "step_start", "timestamp": (at + (1 if went_on else -1)) * 1000}).encode())
    stamp = datetime.fromtimestamp(at, UTC).isoformat()
    reader.logged(
        f'timestamp={stamp} level=ERROR message="stream error" small=false error.error="AI_APICallError: {words}"'
    )
    reader.poll()
    assert (reader.fault and reader.fault.failure) == failure
    assert reader.is_asleep == is_asleep


OVERFLOW = {"type": "error", "error": {"name": "ContextOverflowError", "data": {"message": "Prompt is too long"}}}
SUMMARY = {"type": "step_finish", "part": {"reason": "stop", "tokens": {"input": 10, "output": 1}}}
TOOL = {"type": "tool_use", "part": {"callID": "1", "tool": "bash", "state": {"status": "completed"}}}


@pytest.mark.parametrize(
    ("events", "reason"),
    [
        ([OVERFLOW, SUMMARY] * 2, None),
        ([OVERFLOW, SUMMARY, TOOL] * 5, None),
        ([OVERFLOW, SUMMARY] * 3, "kept retrying a request that can't succeed (Prompt is too long)"),
    ],
)
def test_opencode_is_ended_when_its_summaries_do_not_help(events, reason):
    meter = Meter(PROGRAMS["opencode"].reader({}), None, Caps())

    meter.sift("".join(f"{json.dumps(event)}\n" for event in events).encode())

    assert meter.stop_reason() == reason
