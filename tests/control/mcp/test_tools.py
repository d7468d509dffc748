"""The SDK's client uses `pawl mcp`."""

import pytest

from tests.support.lab import wait_for
from tests.support.mcp_client import tools_in
from tests.support.missions import card, definition

pytestmark = pytest.mark.slow

READERS = {"list_runs", "show", "read_diff", "read_receipt"}
ACTS = {"propose_work", "send_guidance", "claim_card", "report_card"}


def as_person(lab, server, name, role):
    lab.pawl("user", "add", name, "--role", role)
    token = lab.pawl("token", "add", name).stdout.strip()
    return {"PAWL_URL": server.url, "PAWL_TOKEN": token, "PAWL_HOME": str(lab.base / f"home-of-{name}")}


def test_with_no_server_up_an_agent_reads_an_experiment_and_guides_it(lab, serve):
    lab.experiment()
    serve().kill()
    lab.run()

    with tools_in(lab) as tools:
        listed = tools.listed()
        assert listed.keys() == READERS | ACTS
        assert {name for name, tool in listed.items() if tool.annotations.read_only_hint} == READERS
        assert "experiment 1 in repo [finished, 1.0% better] x" in tools.use("list_runs")
        assert "attempt 1 [number 1, merged, 99]" in tools.use("show", kind="experiment", id=1)
        assert "-100\n+99" in tools.use("read_diff", kind="experiment", id=1)
        assert "-100\n+99" in tools.use("read_diff", kind="attempt", id=1)
        assert "1.0% better" in tools.use("read_receipt", kind="experiment", id=1)
        tools.use("send_guidance", experiment_id=1, text="Try a table.")
        assert "guidance is empty" in tools.refusal("send_guidance", experiment_id=1, text=" ")
        assert "has no missions/7" in tools.refusal("show", kind="mission", id=7)

    assert "Try a table." in (lab.folder / "guidance.jsonl").read_text()


def test_an_agent_elsewhere_does_a_card_and_proposes_work_and_a_viewers_only_reads(lab, serve):
    server = serve()
    outside = card("a", executor="external", acceptance="It says yes.", paths=["mine.txt"])
    gate = "grep -q yes mine.txt || ! test -e mine.txt || { echo Say yes; false; }"
    server.post("missions", {"project_id": 1, "definition": definition(cards=[outside], gate=gate)}, code=201)
    wait_for(lambda: server.get("cards/offered")["items"])

    with tools_in(lab, **as_person(lab, server, "vera", "viewer")) as tools:
        assert "card 1 of mission 1 [free] Card a" in tools.use("list_runs")
        assert "operator" in tools.refusal("claim_card", card_id=1)
        assert "operator" in tools.refusal("propose_work", title="More")
        assert "operator" in tools.refusal("report_card", card_id=1, summary="No.", result="failed")

    with tools_in(lab, **as_person(lab, server, "otto", "operator")) as tools:
        task = tools.use("claim_card", card_id=1)
        assert "It says yes." in task
        assert lab.git("rev-parse", "pawl/mission-1") in task
        assert "[claimed by otto]" in tools.use("list_runs")
        assert "needs its commit" in tools.refusal("report_card", card_id=1, summary="Done.")
        assert "commit" in tools.refusal("report_card", card_id=1, summary="Done.", commit="HEAD")
        lab.git("switch", "-qc", "mine")

        tools.use("report_card", card_id=1, summary="Done.", commit=lab.commit({"mine.txt": "no\n"}))
        wait_for(lambda: server.get("cards/offered")["items"])
        assert "Say yes" in tools.use("show", kind="card", id=1)

        tools.use("report_card", card_id=1, summary="Done.", commit=lab.commit({"mine.txt": "yes\n"}))
        wait_for(lambda: server.get("missions/1")["status"] == "completed")
        assert "card 1 [done] Card a" in tools.use("show", kind="mission", id=1)
        assert "+yes" in tools.use("read_diff", kind="card", id=1)
        assert "+yes" in tools.use("read_diff", kind="mission", id=1)
        landed = lab.git("rev-parse", "pawl/mission-1")
        assert f"as {landed[:10]}, not audited" in tools.use("read_receipt", kind="mission", id=1)

        tools.use("propose_work", title="Say no too", brief="In another file.")
        assert "suggestion: Say no too" in tools.use("list_runs")

    assert server.get("suggestions/1")["proposed_by"] == "otto"
    assert server.get("missions")["count"] == 1
    assert not (lab.base / "home-of-otto/pawl.sqlite3").exists()


def test_a_fault_of_the_settings_is_told_to_the_agent(lab):
    with tools_in(lab, PAWL_URL="http://127.0.0.1:1") as tools:
        assert "PAWL_TOKEN holds no valid token" in tools.refusal("list_runs")
