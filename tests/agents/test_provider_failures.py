"""The provider refuses a real program."""

from datetime import datetime

import pytest

from runs.attempt.back_off import back_off
from tests.agents.programs import APIS, tokens_of
from tests.support.models import Refuse, Say, Shell

LOWER = Shell("echo 99 > value.txt")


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


TOO_LONG = {
    "claude": "Prompt is too long",
    "codex": "Your input exceeds the context window of this model.",
    "gemini": "The input token count exceeds the maximum number of tokens allowed.",
    "opencode": "Prompt is too long",
}


@pytest.mark.parametrize("name", APIS)
@pytest.mark.parametrize("words", ["too long", "A bad timeout parameter"])
def test_a_change_is_judged_though_the_provider_then_refuses_the_request(lab, models, connect, name, words):
    words = TOO_LONG[name] if words == "too long" else words

    def lower_once(request):  # a program may sum the conversation up, and start again
        return Refuse(400, words) if any(each.status == 400 for each in models.exchanges) else LOWER

    models.script(connect(name), lower_once, Refuse(400, words))
    lab.experiment(None, agent={"preset": name})

    [record] = lab.run()

    assert (record["outcome"], record.get("failure")) == ("merged", None)
    assert words in record["notes"]


def test_codex_without_its_key_stops_the_run_at_once(lab, models, connect):
    connect("codex")
    del lab.env["OPENAI_API_KEY"]
    lab.experiment(None, n=3, agent={"preset": "codex"})

    [record] = lab.run(code=1)

    assert record["failure"] == "auth"
    assert "Missing environment variable" in record["notes"]


@pytest.mark.parametrize("kind", ["workspace_owner_credits_depleted", "workspace_member_usage_limit_reached"])
def test_an_empty_workspace_of_codex_stops_the_run_at_once(lab, models, connect, kind):
    refusal = Refuse(429, "The usage limit has been reached", {"x-codex-rate-limit-reached-type": kind})
    models.script(connect("codex"), refusal)
    lab.experiment(None, n=3, agent={"preset": "codex"})

    assert [record["failure"] for record in lab.run(code=1)] == ["out_of_credit"]


def test_opencode_is_not_left_to_sleep_on_a_usage_limit(lab, models, connect):
    limit = Refuse(429, "The usage limit has been reached", {"retry-after": "3600"})
    models.script(connect("opencode"), lambda request: LOWER if len(models.exchanges) else limit, Say("Lowered it."))
    lab.experiment(None, agent={"preset": "opencode"}, iteration={"budget": "1h"})

    refused, merged = lab.run()

    assert refused["failure"] == "rate_limited"
    assert "The usage limit has been reached" in refused["notes"]
    assert merged["outcome"] == "merged"


def test_opencode_is_left_to_get_past_an_error_by_itself(lab, models, connect):
    api = connect("opencode")
    models.refuse(api, 429)
    models.script(api, Shell("echo 99 > value.txt"), Say("Lowered it."))
    lab.experiment(None, agent={"preset": "opencode"})

    assert [(record["outcome"], record.get("failure")) for record in lab.run()] == [("merged", None)]
