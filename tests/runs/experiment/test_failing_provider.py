"""An experiment whose provider keeps failing stops, and loses no change that was paid for."""

import pytest

from tests.support.either_kind import refused
from tests.support.lab import LOWER

pytestmark = pytest.mark.slow

CLAUDE = {"format": "claude"}
NO_GAIN = "echo {iter} > notes.txt"


@pytest.mark.parametrize("change", ["true", NO_GAIN])
@pytest.mark.parametrize(
    ("status", "words", "reason"),
    [(400, "Unsupported parameter", "agent_failing"), (429, "Try again in 1s", "provider_failing")],
)
def test_three_paid_failures_stop_the_run_with_the_providers_words(lab, change, status, words, reason):
    lab.experiment(f"{change}; {refused(status, words, usd=2)}", n=50, agent=CLAUDE)
    assert f"{status} {words}" in lab.pawl("run", "x", code=1).stderr
    assert lab.state()["stop_reason"] == reason
    assert lab.state()["spent"]["charged"]["usd"] == 6


def test_failed_runs_count_toward_the_budget(lab):
    lab.experiment(refused(429, "Try again in 1s", usd=2), n=50, agent=CLAUDE, budget={"usd": 3})
    assert len(lab.run()) == 2
    assert lab.state()["stop_reason"] == "budget"


@pytest.mark.parametrize("parallel", [1, 2])
def test_a_change_that_an_outage_cut_off_is_judged(lab, parallel):
    lab.experiment(f"{LOWER}; {refused(500, 'Overloaded', usd=2)}", agent=CLAUDE, iteration={"parallel": parallel})
    (record,) = lab.run()
    assert record["outcome"] == "merged"
    assert "500 Overloaded" in record["notes"]
    assert "failure" not in record
