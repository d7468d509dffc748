"""Missions whose agents are the real programs."""

from datetime import datetime

import pytest

from tests.agents.programs import APIS, tokens_of
from tests.agents.test_pacing import AGENTS
from tests.support.lab import wait_for
from tests.support.missions import DONE, definition, says
from tests.support.models import Say, Shell


def test_claude_code_works_and_codex_audits_without_writing(lab, models, connect):
    worker, auditor = connect("claude"), connect("codex")
    writes = Shell(f"echo 99 > value.txt; {says(result='phase_complete')}")
    mends = Shell("echo 98 > value.txt")
    models.script(worker, writes, Say("Done."))
    models.script(worker, writes, mends, Say('{"result": "phase_complete"}'), when="One lower, please.")
    models.script(auditor, Shell("touch $OUT/wrote"), Say('{"verdict": "RETRY", "feedback": "One lower, please."}'))
    models.script(auditor, Say('It is right.\n{"verdict": "DONE"}'), when="+98")
    roles = {"worker": {"preset": "claude", "sandbox": True}, "auditor": {"preset": "codex"}}
    (lab.base / "mission.toml").write_text(definition(None, roles=roles))
    printed = lab.pawl("mission", "run", "../mission.toml").stdout
    assert lab.git("show", "pawl/mission-1:value.txt") == "98"
    assert "inferred" not in printed
    assert not (lab.out / "wrote").exists()
    assert f"{models.billed().input + models.billed().output:,} tokens" in printed


@pytest.mark.parametrize("name", APIS)
def test_an_answered_question_and_a_red_gate_each_resume_the_worker(lab, models, connect, serve, name):
    """On a paced route, whose proxy has another address for each attempt."""
    api = connect(name)
    asks = Shell(says(result="blocked", summary="Which number?"))
    writes = Shell(f"echo 99 > value.txt; {DONE}")
    mends = Shell(f"echo 98 > value.txt; {DONE}")
    models.script(api, asks, Say("I have asked."))
    models.script(api, asks, writes, Say("Done."), when="Ninety-nine.")
    models.script(api, asks, writes, mends, Say("Done."), when="99 is too high")
    gate = 'test "$(cat value.txt)" != 99 || { echo "$(cat value.txt) is too high"; false; }'
    server = serve()
    server.post("routes", {"name": "r", "tier": "paced", "agent": AGENTS[name], "requests_at_once": 5})
    server.post("missions", {"project_id": 1, "definition": definition({"tier": "paced"}, gate=gate)}, code=201)
    [question] = wait_for(lambda: server.get("questions?mission=1")["items"], 120)

    server.post(f"questions/{question['id']}/answer", {"choice": "retry", "text": "Ninety-nine."})

    wait_for(lambda: server.get("missions/1")["status"] == "completed", 200)
    assert lab.git("show", "pawl/mission-1:value.txt") == "98"
    assert models.exchanges[-1].request.prompt.count("The goal.") == 1
    assert "Ninety-nine." in models.exchanges[-1].request.prompt
    turns = [server.get(f"attempts/{number}") for number in (1, 2, 3)]
    assert [turn["outcome"] for turn in turns] == ["blocked", "gate_red", "complete"]
    assert [turn["resumed"] for turn in turns] == [False, True, True]
    for turn in turns:
        began, ended = (datetime.fromisoformat(turn[key]).timestamp() for key in ("started_at", "ended_at"))
        bills = [each.bill.tokens for each in models.exchanges if began < each.at < ended]
        assert tokens_of(turn) == (sum(bill.input for bill in bills), sum(bill.output for bill in bills))
