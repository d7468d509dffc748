"""A person's own Claude Code uses `pawl mcp`."""

import subprocess

from tests.support.lab import PAWL, wait_for
from tests.support.missions import card, definition
from tests.support.models import Call, Say


def test_claude_code_claims_and_reports_a_card_and_proposes_work(lab, models, connect, serve):
    api = connect("claude")
    server = serve()
    outside = definition(cards=[card("a", executor="external")])
    server.post("missions", {"project_id": 1, "definition": outside}, code=201)
    wait_for(lambda: server.get("cards/offered")["items"])
    lab.git("switch", "-qc", "mine")
    commit = lab.commit({"mine.txt": "yes\n"})
    models.script(
        api,
        Call("mcp__pawl__list_runs", {}),
        Call("mcp__pawl__claim_card", {"card_id": 1}),
        Call("mcp__pawl__report_card", {"card_id": 1, "commit": commit, "summary": "It says yes."}),
        Call("mcp__pawl__propose_work", {"title": "Say no too"}),
        Say("Done."),
    )

    def claude(*arguments):
        subprocess.run(["claude", *arguments], cwd=lab.repo, env=lab.env, stdin=subprocess.DEVNULL, check=True)

    claude("mcp", "add", "pawl", "--", PAWL, "mcp")
    claude("--print", "Do the card.", "--allowedTools", "mcp__pawl")

    wait_for(lambda: server.get("missions/1")["status"] == "completed")
    assert lab.git("show", "pawl/mission-1:mine.txt") == "yes"
    assert server.get("suggestions/1")["title"] == "Say no too"
    assert "card 1 of mission 1 [free] Card a" in models.exchanges[-1].request.results[0]
