"""An experiment's Update button, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.kept import add_parts

pytestmark = pytest.mark.slow


def test_update_says_why_it_is_refused_and_then_merges(lab, serve, page):
    add_parts(lab)
    lab.experiment("echo 20 > a", gate={"command": "test ! -e broken"})
    lab.run()
    lab.commit({"broken": "", "theirs": "5\n"})
    page.goto(serve().link)
    page.locator("#experiment-1").get_by_role("link", name="x", exact=True).click()

    page.get_by_role("button", name="Update").click()
    expect(page.locator("#update-note")).to_contain_text("With main merged in, the gate")

    lab.git("rm", "-q", "broken")
    lab.git("commit", "-qm", "Mend the gate")
    page.get_by_role("button", name="Update").click()
    expect(page.locator("#standing")).to_contain_text("Up to date with main")
    expect(page.locator("#figures")).to_have_attribute("data-baseline", "80.0")
    expect(page.locator("#update-note")).to_have_count(0)
