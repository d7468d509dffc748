"""A real program that would work for ever."""

import pytest

from tests.agents.programs import tokens_of
from tests.support.models import Shell

CAP = 4000  # a little under three replies


@pytest.mark.parametrize("name", ["claude", "codex", "opencode"])  # Gemini CLI reports nothing until it ends
def test_a_token_cap_cuts_the_attempt_and_its_work_is_still_judged(lab, models, connect, name):
    models.script(connect(name), Shell("echo 99 > value.txt"), Shell("sleep 0.3"))
    lab.experiment(None, agent={"preset": name}, budget={"attempt_tokens": CAP})

    [record] = lab.run()

    assert (record["outcome"], record["agent_killed_by_budget"]) == ("merged", True)
    assert "reached its cap" in record["notes"]
    assert CAP <= sum(tokens_of(record)) <= sum(models.billed())


@pytest.mark.parametrize("keys", [{}, {"model": "gpt-5-codex"}], ids=["its default", "a stated model"])
def test_a_dollar_cap_cuts_codex_by_the_list_prices(lab, models, connect, keys):
    models.script(connect("codex"), Shell("echo 99 > value.txt"), Shell("sleep 0.3"))
    lab.experiment(None, agent={"preset": "codex"} | keys, budget={"attempt_usd": 0.005})

    [record] = lab.run()

    assert (record["outcome"], record["cost_basis"]) == ("merged", "estimated")
    assert "reached its cap" in record["notes"]
    assert record["usage"]["usd"] >= 0.005
