"""The overview as somebody finds it in the morning."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import button, reach, submit
from tests.support.missions import WRITE, says

pytestmark = pytest.mark.slow


def test_the_night_arrives_live_and_each_person_has_their_own_last_visit(lab, serve, page, look, person):
    server = serve()
    page.goto(server.link)
    expect(page.locator("#headline")).to_have_text("Nothing happened, and nothing needs you.")
    lab.experiment(n=2)
    lab.run()
    submit(server, f"{WRITE}; {says(result='phase_complete', follow_ups=['Add <b>docs</b>'])}")
    reach(server, "missions/1", status="waiting")

    expect(page.locator("#landed-experiment-1")).to_contain_text("2 changes kept")
    expect(page.locator("#landed-experiment-1 .sums")).to_contain_text("2.0% better")
    expect(page.locator("#landed-mission-1")).to_contain_text("Card a")
    expect(page.locator("#needy")).to_contain_text("Add <b>docs</b>")
    look()
    page.reload()
    expect(page.locator("#landed .entries > li")).to_have_count(2)

    button(page, "Mark as seen").click()
    expect(page.locator("#landed")).to_have_count(0)
    viewer = person("vic", "/", "viewer")
    expect(viewer.locator("#landed .entries > li")).to_have_count(2)
    expect(viewer.locator("#needy h2")).to_have_text("Needs an operator", use_inner_text=True)
    page.get_by_role("link", name="Decide").click()
    expect(page.locator("#follow-up-2")).to_be_visible()
