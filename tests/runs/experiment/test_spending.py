"""Money and providers: caps hold, and a provider's failure is not the agent's."""

import json

import pytest

from tests.support.lab import LOWER, RECORDINGS, is_alive, replay, wait_for

pytestmark = pytest.mark.slow

PRICES = {"input": 100, "output": 1000}


def test_a_preset_is_all_that_a_config_needs_and_the_run_stops_at_its_budget(lab):
    program = lab.base / "bin/claude"
    program.parent.mkdir()
    script = f'echo "$@" >> $OUT/argv; head -1 > $OUT/prompt; echo $RANDOM > notes; {replay("claude/success_partial")}'
    program.write_text(f"#!/bin/bash\n{script}\n")
    program.chmod(0o755)
    lab.env["PATH"] = f"{program.parent}:{lab.env['PATH']}"
    lab.experiment(None, n=9, agent={"preset": "Claude"}, budget={"usd": 0.01})
    assert "Spent: $0.0156 billed, 7,680 tokens" in lab.pawl("run", "x").stdout
    usage = {"input_tokens": 3690, "output_tokens": 150, "usd": 0.007785}
    assert [(r["usage"], r["summary"], "failure" in r) for r in lab.records()] == [(usage, "Done.", False)] * 2
    assert (lab.state()["stop_reason"], lab.status(), lab.noted("prompt")) == (
        "budget",
        "finished",
        "# Lower the value",
    )
    assert "--max-budget-usd 0.002215" in lab.noted("argv").splitlines()[1]
    assert "content_block_delta" not in lab.artifact(1, "agent.stdout")
    assert len(lab.run()) == 2
    assert len(lab.run("--fresh")) == 4


@pytest.mark.parametrize(
    ("agent", "budget", "words"),
    [
        ({"format": "codex"}, {"usd": 1}, "needs prices"),
        ({}, {"tokens": 1}, "reports no usage"),
        ({"format": "codex", "prices": {"input": 1, "ouput": 1}}, {}, "Did you mean 'output'?"),
        ({"preset": "claude"}, {}, "exactly one of command and preset"),
    ],
)
def test_a_cap_that_could_not_be_kept_is_refused(lab, agent, budget, words):
    lab.experiment("touch $OUT/ran", agent=agent, budget=budget)
    assert words in lab.pawl("run", "x", code=1).stderr
    assert not (lab.out / "ran").exists()


def test_stated_prices_give_an_estimate_that_a_cap_counts(lab):
    agent = {"format": "codex", "prices": PRICES}
    lab.experiment(f"{LOWER}; {replay('codex/success')}", n=9, agent=agent, budget={"usd": 1})
    assert [(r["usage"]["usd"], r["cost_basis"]) for r in lab.run()] == [(0.51, "estimated")] * 2


@pytest.mark.parametrize("budget", [{"attempt_tokens": 1000}, {"attempt_usd": 0.001}, {"tokens": 1000}])
def test_a_cap_ends_the_agent_in_mid_attempt_and_its_change_is_still_judged(lab, budget):
    command = f"{LOWER}; {replay('opencode/sigterm')}; sleep 300"
    lab.experiment(command, agent={"format": "opencode"}, budget=budget)
    (record,) = lab.run()
    assert (record["outcome"], record["agent_killed_by_budget"], record["usage"]["input_tokens"]) == (
        "merged",
        True,
        1230,
    )
    assert "reached its cap" in record["notes"]


def test_codex_is_metered_in_mid_run_from_its_session_log(lab):
    thread = json.loads((RECORDINGS / "codex/sigterm.jsonl").read_text().splitlines()[0])["thread_id"]
    log = lab.base / f".codex/sessions/2030/01/10/rollout-2030-{thread}.jsonl"
    log.parent.mkdir(parents=True)
    total = {"input_tokens": 5000, "output_tokens": 7}
    log.write_text(json.dumps({"payload": {"type": "token_count", "info": {"total_token_usage": total}}}) + "\n")
    lab.experiment(f"{replay('codex/sigterm')}; sleep 300", agent={"format": "codex"}, budget={"tokens": 100})
    assert [record["usage"] for record in lab.run()] == [{**total, "usd": None}]


def test_a_cap_that_shows_only_afterwards_stops_the_run(lab):
    command = f"{LOWER}; {replay('gemini/success')}"
    lab.experiment(command, n=5, agent={"format": "gemini"}, budget={"attempt_tokens": 1000})
    assert (len(lab.run()), lab.state()["stop_reason"]) == (1, "attempt_budget")


def test_unreported_usage_is_never_counted_as_nothing(lab):
    command = f"{LOWER}; {replay('gemini/sigterm')}"
    lab.experiment(command, n=9, agent={"format": "gemini"}, budget={"tokens": 1000})
    assert "didn't report what it spent" in lab.pawl("run", "x", code=1).stderr
    lab.experiment(command, n=9, agent={"format": "gemini"}, budget={"tokens": 1000, "attempt_tokens": 500})
    assert [record["usage"]["input_tokens"] for record in lab.run()] == [None] * 3


def test_what_a_crashed_attempt_spent_is_counted(lab):
    lab.experiment(f"{replay('claude/success')}; sleep 300", agent={"format": "claude"}, budget={"tokens": 99999})
    runner = lab.spawn("run", "x")
    wait_for(lambda: (lab.folder / "iter-0001/agent.stdout").exists() and '"result"' in lab.artifact(1, "agent.stdout"))
    runner.kill()
    lab.experiment(agent={"format": "claude"}, budget={"tokens": 3000})
    assert [(r["outcome"], r["usage"]["usd"]) for r in lab.run()] == [("killed", 0.007785)]


def test_an_attempt_that_crashed_before_its_first_reply_is_not_free(lab):
    keys = {"agent": {"format": "claude"}, "budget": {"usd": 1.5, "attempt_usd": 1.5}}
    lab.experiment("""echo '{"type": "system", "subtype": "init"}'; sleep 300""", **keys)
    runner = lab.spawn("run", "x")
    wait_for(lambda: (lab.folder / "iter-0001/agent.stdout").exists() and "init" in lab.artifact(1, "agent.stdout"))
    runner.kill()
    assert [(r["outcome"], r["charged"]["usd"]) for r in lab.run()] == [("killed", 1.5)]
    assert (lab.state()["stop_reason"], lab.state()["spent"]["usage_is_partial"]) == ("budget", True)


def test_silence_ends_an_agent_and_talk_does_not(lab):
    talk = "echo $$ > $OUT/pid; for n in 1 2 3 4 5 6; do echo $n; sleep .25; done; sleep 300"
    lab.experiment(talk, agent={"idle_timeout": "1s"})
    assert "printed nothing for 1s" in lab.run()[0]["notes"]
    assert lab.artifact(1, "agent.stdout").endswith("6\n")
    assert not is_alive(int(lab.noted("pid")))


@pytest.mark.parametrize("code", [0, 1])
def test_a_limit_waits_until_its_reset_and_uses_up_no_iteration(lab, code):
    limit = f'date -d "2 sec" +%s > $OUT/reset; echo "Claude AI usage limit reached|$(cat $OUT/reset)"; exit {code}'
    lab.experiment(f"if test {{iter}} = 1; then {limit}; fi; date +%s > $OUT/again; {LOWER}")
    assert "waiting for quota until" in lab.pawl("run", "x").stdout
    assert [(r["outcome"], r.get("failure")) for r in lab.records()] == [("invalid", "rate_limited"), ("merged", None)]
    assert int(lab.noted("again")) >= int(lab.noted("reset"))
    assert (lab.state()["iterations_completed"], lab.state()["run_iterations_completed"]) == (2, 1)
    assert "usage limit" not in lab.artifact(2, "prompt.md")


def test_a_wait_shows_and_can_be_stopped(lab):
    lab.experiment(f"{replay('claude/usage_limit')}; echo 'Claude AI usage limit reached|4102444800' >&2; exit 1")
    runner = lab.spawn("run", "x")
    wait_for(lambda: "waiting for quota until 2100-01-01" in lab.pawl("status", "x").stdout)
    assert lab.records()[0]["failure"] == "rate_limited"
    lab.pawl("stop", "x")
    assert (runner.wait(30), lab.status(), lab.state()["waiting_until"]) == (0, "stopped", None)


@pytest.mark.parametrize(
    ("recording", "failure", "remedy", "tokens"),
    [("claude/billing", "out_of_credit", "Add credit", 1230), ("codex/http_401", "auth", "API key", None)],
)
def test_what_no_wait_mends_stops_the_run_at_once(lab, recording, failure, remedy, tokens):
    lab.experiment(f"{LOWER}; {replay(recording)}; exit 1", n=5, agent={"format": recording.split("/")[0]})
    assert remedy in lab.pawl("run", "x", code=1).stderr
    records = [(r["outcome"], r["failure"], r["usage"]["input_tokens"]) for r in lab.records()]
    assert records == [("invalid", failure, tokens)]


@pytest.mark.parametrize(("words", "status"), [("Prompt is too long", None), ("API Error: 400 Bad tool name", 400)])
def test_a_change_is_judged_though_the_provider_then_refuses_the_request(lab, words, status):
    result = {"type": "result", "subtype": "success", "is_error": True, "result": words, "api_error_status": status}
    lab.experiment(f"echo 99 > value.txt; echo '{json.dumps(result)}'; exit 1", agent={"format": "claude"})

    [record] = lab.run()

    assert (record["outcome"], record.get("failure")) == ("merged", None)
    assert words in record["notes"]
