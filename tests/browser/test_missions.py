"""A mission and its inbox in a real browser, with a real server."""

import signal

import pytest
from playwright.sync_api import expect

from tests.support.lab import is_alive, wait_for
from tests.support.missions import PASS, WRITE, card, definition, says, until

pytestmark = pytest.mark.slow


def test_a_follow_up_appears_in_a_second_persons_inbox_is_approved_there_and_lands(lab, serve, page, look):
    server = serve()
    page.goto(lab.pawl("user", "add", "bea", "--role", "operator").stdout.split()[0] + "?next=/inbox/")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    page.evaluate("window.neverReloaded = true")
    proposes = says(result="phase_complete", follow_ups=["Add <b>docs</b>", "Second", "Third"])
    mission = definition(f"{WRITE}; {proposes}", approval={"landing": True})
    server.post("missions", {"project_id": 1, "definition": mission}, code=201)

    expect(page.locator(".item").nth(1)).to_contain_text("Add <b>docs</b>")
    expect(page.locator("#needs-you")).to_have_text("4")
    look()
    page.get_by_label("Reason for the ticked items").fill("Not now")
    page.locator("h1").click()
    for key in "jjjxjxkka":
        page.keyboard.press(key)
    expect(page.locator("[id^=follow-up]")).to_have_count(2)
    page.get_by_role("button", name="Reject ticked").click()
    expect(page.locator("[id^=follow-up]")).to_have_count(0)
    assert page.evaluate("window.neverReloaded")

    page.get_by_role("link", name="Review the change").first.click()
    page.get_by_role("button", name="Comment on line 1").click()
    page.keyboard.type("Make it 2")
    page.reload()
    expect(page.get_by_label("Your comment on line 1")).to_have_value("Make it 2")
    look()
    page.get_by_role("button", name="Request changes").click()
    page.wait_for_url("**/cards/1/")
    page.get_by_role("link", name="Review the change").click()
    expect(page.locator(".diff .add td").last).to_have_text("2")
    expect(page.locator("#reviews")).to_contain_text("a.txt:1 Make it 2")
    page.get_by_role("button", name="Approve and land").click()
    expect(page.locator("h1 .badge")).to_have_text("done")
    page.get_by_role("link", name="Inbox").click()
    page.get_by_role("link", name="Review the change").click()
    page.get_by_role("button", name="Approve and land").click()

    wait_for(lambda: server.get("missions/1")["status"] == "completed")
    decided = [(each["state"], each["decided_by"], each["reason"]) for each in server.get("cards?mission=1")["items"]]
    assert decided[1:] == [("done", "bea", ""), ("rejected", "bea", "Not now"), ("rejected", "bea", "Not now")]
    assert lab.git("show", "pawl/mission-1:add-b-docs-b.txt") == "1"


def test_from_a_goal_in_the_form_to_lanes_that_outlive_the_server(lab, serve, page):
    server = serve()
    lanes = [{"id": lane, "paths": [f"a{lane}.txt"]} for lane in "xy"]
    works = f'echo "lane $PAWL_LANE here"; echo >> $OUT/runs; {until("go")}; {WRITE}'
    worker = f"if test $PAWL_PHASE = plan; then {says(cards=[card('a', lanes=lanes)])}; else {works}; fi"
    page.goto(server.link + "?next=/missions/new/")
    page.get_by_label(".pawl/project.toml").fill("")
    page.get_by_label("Goal").focus()
    page.locator("#fold-agents").evaluate("fold => fold.open = true")
    for name, text in {"goal": "Write two files.", "worker_command": worker, "auditor_command": PASS}.items():
        page.locator(f"#id_{name}").fill(text)
    page.locator("#id_sandbox").uncheck()
    page.get_by_role("button", name="Start mission").click()
    page.locator("#needs").get_by_role("link", name="Edit").click()
    page.get_by_label("Title").fill("As edited")
    page.get_by_role("button", name="Save card").click()
    page.get_by_role("button", name="Approve plan").click()
    for lane in "xy":
        expect(page.locator("#at-work")).to_contain_text(f"lane {lane} here")

    server.kill()
    (lab.out / "go").touch()
    server.start()
    expect(page.locator("h1 .badge")).to_have_text("completed")
    assert (lab.out / "runs").read_text() == "\n\n"
    assert [fan_in["completed"] for fan_in in server.get("fan-ins?mission=1")["items"]] == [2]
    page.locator("#board").get_by_role("link", name="As edited").click()
    expect(page.locator("#lane-y .diff")).to_contain_text("ay.txt")
    page.get_by_role("link", name="Lane x").click()
    expect(page.locator("#steps")).to_contain_text("Agent at work")
    lists = [f"/missions/1/{tab}/" for tab in ("cards", "attempts", "decisions", "definition")]
    models = ("mission", "taskcard", "fanin", "decision", "attempt")
    rows = [f"/admin/control/{model}/{row}" for model in models for row in ("", "1/change/")]
    assert {server.http.get(path).status_code for path in (*lists, *rows, "/")} == {200}


def test_with_no_server_the_command_does_the_work_and_a_closed_terminal_leaves_no_agent(lab):
    worker = f"test -e $OUT/pid || {{ echo $$ > $OUT/pid; sleep 300; }}; {WRITE}"
    (lab.base / "mission.toml").write_text(definition(worker))
    command = lab.spawn("mission", "run", "../mission.toml")
    agent = int(lab.noted("pid"))
    command.send_signal(signal.SIGHUP)
    assert (command.wait(60), is_alive(agent)) == (129, False)
    assert "“a” lands as" in lab.pawl("mission", "resume", "1").stdout
    assert lab.git("show", "pawl/mission-1:a.txt") == "1"
