"""Each program's real output, read back."""

import csv
import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from runs.agents.budget import Caps
from runs.agents.meter import Meter
from runs.agents.programs import PROGRAMS
from runs.agents.transcript import read_transcript
from runs.agents.usage import Charge, Prices
from tests.support.lab import RECORDINGS

CASES = list(csv.DictReader((RECORDINGS / "cases.tsv").read_text().splitlines(), delimiter="\t"))
FAILURES = {
    "auth_error": "auth",
    "billing_error": "out_of_credit",
    "rate_limited": "rate_limited",
    "usage_limit": "rate_limited",
    "server_error": "provider_error",
    "network_error": "provider_error",
}
# Streams that end before they give their totals.
UNTOLD = {
    "codex": {"billing", "http_401", "http_429", "http_500", "server_down", "sigint_group", "sigterm", "usage_limit"},
    "gemini": {"billing", "sigint_group", "sigterm"},
    "opencode": {"http_401", "http_429", "http_500", "server_down", "sigint_group", "sigterm"},
}


def metered(file, code=0, prices=None):
    meter = Meter(PROGRAMS[Path(file).parent.name].reader({}), prices, Caps())
    data = (RECORDINGS / file).read_bytes()
    for start in range(0, len(data) + 700, 700):
        meter.sift(data[start : start + 700])
    meter.reader.exited(code, "")
    return meter.reader, meter.spend(was_cut=False, has_failed=code != 0, stand_in=Charge())


@pytest.mark.parametrize("case", CASES, ids=[case["file"] for case in CASES])
def test_tokens_and_class_agree_with_the_recording_or_are_unknown(case):
    program, name = case["file"].removesuffix(".jsonl").split("/")
    reader, spend = metered(case["file"], int(case["exit_code"]))
    title_call = (7, 3) if program == "opencode" else (0, 0)
    tokens = (int(case["tokens_in"]) - title_call[0], int(case["tokens_out"]) - title_call[1])
    if name in UNTOLD.get(program, ()):
        tokens = (None, None)
    elif case["file"] == "claude/sigterm.jsonl":
        tokens = (tokens[0], None)
    assert (spend.usage.input_tokens, spend.usage.output_tokens) == tokens
    hangs_on_the_provider = case["file"] == "codex/server_down.jsonl"
    failure = "provider_error" if hangs_on_the_provider else FAILURES.get(case["classification"])
    assert (reader.fault and reader.fault.failure) == failure


def test_cost_is_billed_or_estimated_or_unknown():
    prices = Prices(input=2.0, cached_input=0.5, output=10.0)
    spends = [metered(f"{name}/success.jsonl", prices=prices)[1] for name in ("claude", "opencode", "codex")]
    spends.append(metered("codex/success.jsonl")[1])
    assert [(spend.usage.usd, spend.cost_basis) for spend in spends] == [
        (0.007785, "billed"),
        (pytest.approx(0.0117675), "billed"),
        (pytest.approx((3000 * 2 + 600 * 0.5 + 150 * 10) / 1e6), "estimated"),
        (None, "unknown"),
    ]


@pytest.mark.parametrize("program", PROGRAMS)
def test_a_transcript_folds_tool_calls_and_keeps_what_it_does_not_know(program, tmp_path):
    path = tmp_path / "agent.stdout"
    odd = b'{"type": "news"}\n{"type": "assi\n\xff\x00 text\n\n'
    path.write_bytes(odd + (RECORDINGS / program / "success.jsonl").read_bytes())
    raw, *entries = read_transcript(path, PROGRAMS[program].reader({}))
    assert (raw.kind, raw.text) == ("raw", '{"type": "news"}\n{"type": "assi\n\ufffd\x00 text')
    assert [(entry.kind, entry.gist or entry.text) for entry in entries] == [
        ("message", "Working on it."),
        ("tool", "/repo/hello.txt"),
        ("message", "Done."),
    ]
    assert entries[1].state == "done"


EVENTS = [(case["file"], line) for case in CASES for line in (RECORDINGS / case["file"]).read_text().splitlines()]
JUNK = st.sampled_from([None, -1, 1e999, 10**30, "", "x", [], [None], {}, {"a": []}, True])


@given(st.sampled_from(EVENTS), JUNK, st.data())
def test_no_damage_to_an_event_breaks_a_reader(recorded, junk, data):
    event = parent = json.loads(recorded[1])
    key = data.draw(st.sampled_from(sorted(parent)))
    while isinstance(parent[key], dict) and parent[key] and data.draw(st.booleans()):
        parent = parent[key]
        key = data.draw(st.sampled_from(sorted(parent)))
    parent[key] = junk
    meter = Meter(PROGRAMS[Path(recorded[0]).parent.name].reader({}), None, Caps(1, 1))
    meter.sift(json.dumps(event).encode() + b"\n")
    spend = meter.spend(was_cut=True, has_failed=False, stand_in=Charge())
    assert min(spend.charged.usd, spend.charged.tokens) >= 0


def test_a_claude_result_with_a_cost_and_no_figures_by_model_is_charged():
    result = {"type": "result", "is_error": True, "total_cost_usd": 2, "usage": {"input_tokens": 7}, "modelUsage": {}}
    meter = Meter(PROGRAMS["claude"].reader({}), None, Caps())
    meter.sift(json.dumps(result).encode() + b"\n")

    assert meter.spend(was_cut=False, has_failed=True, stand_in=Charge()).charged == Charge(usd=2, tokens=7)
