"""Picking changes in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.picking import with_three_changes

pytestmark = pytest.mark.slow


def test_the_proposed_changes_are_ticked_and_a_persons_choice_is_picked(lab, serve, page, look):
    with_three_changes(lab)
    page.goto(serve().link)
    page.locator("#experiment-1").get_by_role("link", name="x", exact=True).click()
    page.get_by_role("link", name="Receipt").click()
    page.get_by_role("link", name="Pick changes").click()
    expect(page.locator("#change-1")).to_contain_text("Parsed each row <b>once</b>.")
    page.get_by_role("button", name="Measure each change").click()
    expect(page.locator("#proposal")).to_contain_text("Attempts 1, 4 keep the gain")
    expect(page.locator("#change-3")).to_contain_text("inert")
    expect(page.get_by_label("Attempt 1")).to_be_checked()
    expect(page.get_by_label("Attempt 3")).not_to_be_checked()

    page.get_by_label("Attempt 4").uncheck()
    page.get_by_role("button", name="Pick the ticked").click()
    expect(page.locator("#picked")).to_contain_text("pawl/x-picked is 10.0% better")
    look()
    assert lab.git("diff", "--name-only", "main", "pawl/x-picked") == "a"
    page.get_by_role("link", name="x-picked").click()
    expect(page.locator("#header")).to_contain_text("Picked: attempt 1 of x")
