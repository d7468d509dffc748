"""The provider refuses a real program."""

from datetime import datetime

import pytest

from runs.attempt.back_off import back_off
from tests.agents.programs import APIS, tokens_of
from tests.support.models import Say, Shell


# Left out, because their own retries stay on: opencode, and Gemini CLI with no stated model.
@pytest.mark.parametrize(
    "agent",
    [{"preset": "claude"}, {"preset": "codex"}, {"preset": "gemini", "model": "gemini-2.5-pro"}],
    ids=lambda agent: agent["preset"],
)
def test_a_rate_limit_is_waited_out_and_uses_up_no_iteration(lab, models, connect, agent):
    api = connect(agent["preset"])
    models.refuse(api, 429)
    models.script(api, Shell("echo 99 > value.txt"), Say("Lowered it."))
    lab.experiment(None, n=1, agent=agent)

    refused, merged = lab.run()

    assert (refused["outcome"], refused["failure"]) == ("invalid", "rate_limited")
    assert (merged["outcome"], merged.get("failure")) == ("merged", None)
    assert tokens_of(merged) == models.billed()
    assert "waiting for quota until" in (lab.folder / "events.jsonl").read_text()
    assert datetime.fromisoformat(merged["started_at"]) >= datetime.fromisoformat(refused["ended_at"]) + back_off(1)


@pytest.mark.parametrize("name", APIS)
def test_a_refused_key_stops_the_run_at_once(lab, models, connect, name):
    models.refuse(connect(name), 401, times=100)
    lab.experiment(None, n=3, agent={"preset": name})

    done = lab.pawl("run", "x", code=1)

    assert [(record["outcome"], record["failure"]) for record in lab.records()] == [("invalid", "auth")]
    assert "API key" in done.stdout + done.stderr
