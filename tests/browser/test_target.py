"""A mission's target moves, in a real browser and with a real server."""

import pytest
from playwright.sync_api import expect

from tests.support.colleague import Colleague
from tests.support.missions import DONE, definition

pytestmark = pytest.mark.slow


def test_a_conflict_with_main_shows_on_the_page_and_update_has_it_resolved(lab, serve, page, look):
    colleague = Colleague(lab)
    server = serve()
    page.goto(lab.pawl("user", "add", "bea", "--role", "operator").stdout.split()[0])
    mission = definition(f"echo $PAWL_CARD > value.txt; {DONE}", gate="true")
    server.post("missions", {"project_id": 1, "definition": mission}, code=201)
    page.goto(f"{page.url}missions/1/")
    expect(page.locator("h1 .badge")).to_have_text("completed")
    theirs = colleague.push({"value.txt": "theirs\n"})

    page.reload()
    expect(page.locator("#standing")).to_contain_text("1 commit behind main, and it would conflict in value.txt.")
    look()
    page.get_by_role("button", name="Update").click()

    expect(page.locator("#standing")).to_contain_text("Up to date with main. 2 commits are not pushed.")
    expect(page.locator("h1 .badge")).to_have_text("completed")
    assert lab.git("rev-parse", "pawl/mission-1^2") == theirs
