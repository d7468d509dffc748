import json

import pytest
from playwright.sync_api import expect

from tests.support.lab import LOWER, replay

pytestmark = pytest.mark.slow


def test_a_live_transcript_is_readable_stays_unfolded_and_is_paged_afterwards(lab, serve, page):
    said = json.dumps({"type": "item.completed", "item": {"type": "agent_message", "text": "<b hx-post=x>bold</b>"}})
    more = f"until test -e $OUT/go; do sleep .02; done; echo '{said}'; until test -e $OUT/end; do sleep .02; done"
    command = f"{replay('codex/success')}; {more}; yes '{said}' | head -150; echo '{{broken'; {LOWER}"
    lab.experiment(command, agent={"format": "codex", "prices": {"input": 100, "output": 1000}})
    page.goto(serve().link + "?next=/experiments/1/")
    page.get_by_role("button", name="Start").click()
    page.locator("#output summary", has_text="hello.txt").click()
    (lab.out / "go").touch()
    page.locator("#output").evaluate("log => log.scrollTop = 0")
    expect(page.locator("#output")).to_contain_text("<b hx-post=x>bold</b>")
    expect(page.locator("#output details")).to_have_attribute("open", "")
    (lab.out / "end").touch()
    expect(page.locator("#figures")).to_contain_text("$0.51 estimated")
    expect(page.locator("#notices")).to_contain_text("Not sandboxed")

    page.goto(page.url.replace("experiments", "attempts") + "?tab=output")
    expect(page.locator(".transcript li")).to_have_count(100)
    page.get_by_role("link", name="Last").click()
    expect(page.locator(".transcript li").last).to_have_text("{broken")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the raw file").click()
    assert download.value.path().read_text() == lab.artifact(1, "agent.stdout")
