"""A pull request's life, in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import asked_by, button
from tests.support.lab import wait_for
from tests.support.missions import definition

pytestmark = pytest.mark.slow


def test_from_a_held_push_through_a_review_to_merged(lab, forge, serve, page, look):
    lab.commit({"draft.txt": ""}, "A <b>draft</b>")
    server = serve()
    server.post("missions", {"project_id": 1, "definition": definition(pull_request=True)}, code=201)
    page.goto(server.link)
    page.goto(f"{server.url}/missions/1/")

    expect(page.locator("#delivery")).to_contain_text("A <b>draft</b>")
    assert "can't take them back" in asked_by(page, button(page, "Publish these commits too").click, accept=True)
    expect(page.locator("#pull-request")).to_contain_text("open")

    [pull] = forge.pulls
    forge.comment(pull, "Add <script>x</script> a test.")
    forge.check(pull, "lint", "SUCCESS")
    page.get_by_role("button", name="Refresh").click()
    expect(page.locator("#pull-request")).to_contain_text("passed CI / lint")
    expect(page.locator("article pre")).to_contain_text("Add <script>x</script> a test.")
    look()

    page.get_by_role("button", name="Approve", exact=True).click()
    expect(page.locator("#header")).to_have_attribute("data-status", "completed")
    wait_for(lambda: "a test." in pull.body)
    forge.squash(pull)
    page.get_by_role("button", name="Refresh").click()

    expect(page.locator("#pull-request")).to_contain_text("merged")
    expect(page.locator("#deliver")).to_have_count(0)
    expect(page.locator("#update")).to_have_count(0)
