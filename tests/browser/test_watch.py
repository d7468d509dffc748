"""A watch in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.merged import merge, two_kept

pytestmark = pytest.mark.slow


def test_watch_now_names_the_culprit_and_the_inbox_has_the_work(lab, serve, page):
    two_kept(lab)
    merge(lab, "squash")
    culprit = lab.commit({"c": "50\n"}, "Check <b>every</b> row")
    server = serve()
    page.goto(server.link)
    page.locator("#experiment-1").get_by_role("link", name="x", exact=True).click()
    page.get_by_role("link", name="Receipt").click()

    page.get_by_role("button", name="Watch now").click()

    expect(page.locator("#watches")).to_contain_text(f"{culprit} Check <b>every</b> row")
    page.get_by_role("link", name="the Inbox").click()
    expect(page.locator("main")).to_contain_text(f"Win back the gain of x, lost in {culprit[:12]}")
