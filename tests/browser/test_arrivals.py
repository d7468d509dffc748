"""Labelled issues and a backlog in a real browser, with a real server and the real `gh`."""

import pytest
import tomli_w
from playwright.sync_api import expect

from tests.browser.steps import asked_by
from tests.support.missions import until

pytestmark = pytest.mark.slow


def test_issues_appear_live_and_are_decided_and_a_backlog_is_imported(lab, forge, serve, page, look):
    lab.env["PAWL_FORGE_POLL"] = "1s"
    project = {"canary": False, "roles": {"worker": {"command": until("go"), "stdin": "prompt"}}}
    arrivals = {"issues": {"label": "pawl"}, "schedules": [{"cron": "@yearly", "watch": "x"}]}
    backlog = '{"schema_version":1}\n{"id": "tg-1", "title": "From the backlog", "status": "todo"}\n'
    lab.write({".pawl/project.toml": tomli_w.dumps(project | arrivals), ".task-golem/tasks.jsonl": backlog})
    server = serve()
    page.goto(server.link + "?next=/inbox/")
    expect(page.get_by_text("Nothing waits for you")).to_be_visible()
    for title in ("By <b>key</b>", "Edited", "Rejected", "Ticked"):
        forge.add_issue(title, "<img src=x>", ["pawl"])

    items = page.locator(".item")
    expect(items).to_have_count(4)
    expect(page.locator("#needs-you")).to_have_text("4")
    expect(items.first).to_contain_text("By <b>key</b>")
    look()
    for key in "ja":
        page.keyboard.press(key)
    expect(items).to_have_count(3)
    items.first.get_by_text("Edit first").click()
    items.first.get_by_label("Title", exact=True).fill("As edited")
    items.first.get_by_role("button", name="Save and approve").click()
    expect(items).to_have_count(2)
    assert "for good" in asked_by(page, items.first.get_by_role("button", name="Reject").click, accept=True)
    expect(items).to_have_count(1)
    page.get_by_label("Tick Ticked").check()
    page.get_by_role("button", name="Approve ticked").click()
    expect(items).to_have_count(0)
    assert [each["title"] for each in server.get("missions")["items"]] == ["Ticked", "As edited", "By <b>key</b>"]

    page.goto(server.url)
    expect(page.locator("#schedules")).to_contain_text("01 Jan 00:00 UTC")
    page.get_by_role("button", name="Import backlog").click()
    expect(page.locator("#needy")).to_contain_text("A plan waits for approval")
    look()
    page.get_by_role("link", name="Open the inbox").click()
    expect(items).to_contain_text("From the backlog")
