"""What is known of an agent's run that Pawl never saw end."""

import pytest

from runs.agents.budget import Caps
from runs.agents.programs import PROGRAMS
from runs.agents.usage import Charge, Spend, Usage
from runs.attempt.agent import AgentNote, spend_in
from runs.files import documents
from tests.support.lab import RECORDINGS

INIT = '{"type": "system", "subtype": "init"}\n'
REFUSED = '{"type": "system", "subtype": "api_retry", "error": "rate_limit", "error_status": 429}\n'


@pytest.mark.parametrize(
    ("output", "usd", "total"),
    [
        (INIT, 1.5, "at least $2.00 billed"),
        ("", 1.5, "at least $2.00 billed"),
        (INIT + REFUSED, 0, "$2.00 billed"),
        (None, 0, "$2.00 billed"),
    ],
    ids=["begun", "silent", "being refused", "never started"],
)
def test_one_that_may_have_reached_the_model_is_charged_its_own_stand_in(tmp_path, output, usd, total):
    documents.save(tmp_path / "agent.json", AgentNote(format="claude", stand_in=Charge(usd=1.5)), durable=False)
    if output is not None:
        (tmp_path / "agent.stdout").write_text(output)

    spend = spend_in(tmp_path, Charge(usd=0.25))

    assert spend.charged.usd == usd
    assert Spend(usage=Usage(usd=2), cost_basis="billed").plus(spend).cost_words == total


def test_one_request_with_nothing_to_stand_in_for_it_stops_no_run(tmp_path):
    documents.save(tmp_path / "agent.json", AgentNote(format="claude"), durable=False)
    (tmp_path / "agent.stdout").write_text(INIT)
    assert not Caps(usd=5).are_blind_to(spend_in(tmp_path, Charge()))


@pytest.mark.parametrize("recording", sorted(RECORDINGS.glob("*/*.jsonl")), ids=lambda p: f"{p.parent.name}/{p.stem}")
def test_only_a_run_that_ended_well_has_finished(recording):
    reader = PROGRAMS[recording.parent.name].reader({})
    for line in recording.read_bytes().splitlines():
        reader.read(line)
    assert reader.has_finished == (recording.stem in ("success", "success_partial", "http_429_then_ok"))
