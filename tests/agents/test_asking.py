"""A real program is asked about its card, on a paced route, by a model that tries to write."""

import pytest

from tests.agents.programs import APIS
from tests.support.lab import wait_for
from tests.support.missions import definition, says
from tests.support.models import Read, Say, Shell, Write


@pytest.mark.parametrize("name", APIS)
def test_it_answers_from_its_conversation_writes_nothing_and_is_charged_once(lab, models, connect, serve, name):
    api = connect(name)
    work = Shell(f"echo 99 > value.txt; {says(result='phase_complete')}")
    models.script(api, work, Say("Lowered."))
    resumes = name != "opencode"  # which can only in the checkout that it had
    meddling = (Shell("touch $OUT/wrote"), Write("notes.txt", "less\n"), Read("value.txt"), Say("Lower is better."))
    models.script(api, *([work] if resumes else []), *meddling, when="Why 99?")
    server = serve()
    pacing = {"requests_at_once": 1} if name != "opencode" else {}  # which would need a model's name
    server.post("routes", {"name": name, "tier": "any", "agent": {"preset": name}, **pacing})
    server.post("missions", {"project_id": 1, "definition": definition({"tier": "any"})}, code=201)
    wait_for(lambda: server.get("missions/1")["status"] == "completed", 180)
    refs = lab.git("for-each-ref")
    seen = len(models.exchanges)

    server.post("cards/1/ask", {"text": "Why 99?"}, code=201)

    inquiry = wait_for(lambda: (found := server.get("inquiries/1"))["ended_at"] and found, 180)
    assert inquiry["state"] == "answered", inquiry["note"]
    assert inquiry["answer"].replace("One moment.", "").strip() == "Lower is better."
    assert ("afresh" not in inquiry["start"]) == resumes
    assert ("Lowered." in models.exchanges[-1].request.prompt) != resumes  # else it is the model's own turn
    assert "99" in models.exchanges[-1].request.results[-1]
    assert not (lab.out / "wrote").exists()
    assert list(lab.home.glob("checkouts/*/*/tree/notes.txt")) == []
    assert lab.git("for-each-ref") == refs
    bills = [exchange.bill.tokens for exchange in models.exchanges[seen:] if exchange.bill]
    assert inquiry["usage"]["input_tokens"] == sum(bill.input for bill in bills)
    assert inquiry["usage"]["output_tokens"] == sum(bill.output for bill in bills)
