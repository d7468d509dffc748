"""A card's steps in a real browser, as they are worked."""

import pytest
from playwright.sync_api import expect

from tests.support.card_steps import in_steps, step, worker
from tests.support.missions import definition, says, until

pytestmark = pytest.mark.slow


def test_the_tree_follows_the_work_and_leads_to_the_remainder(lab, serve, page, look):
    server = serve()
    tree = in_steps("one", step("group", step("two", brief="Do <b>two</b>."), step("three")))
    work = worker(one=f"{until('one')}; touch one.txt", two=f"{until('two')}; {says(result='failed')}")
    mission = definition(work, cards=[tree], limits={"max_attempts": 1})
    server.post("missions", {"project_id": 1, "definition": mission}, code=201)
    page.goto(server.link + "?next=/cards/1/")
    page.evaluate("window.neverReloaded = true")

    expect(page.locator("#step-one")).to_have_attribute("data-state", "working")
    expect(page.locator("#step-group #step-two")).to_contain_text("Do <b>two</b>.")
    (lab.out / "one").touch()
    expect(page.locator("#step-two")).to_contain_text("attempt #2")
    expect(page.locator("#step-one")).to_contain_text("saved as")
    (lab.out / "two").touch()
    expect(page.locator("h1")).to_contain_text("in part")
    expect(page.locator("#step-one")).to_contain_text(f"landed as {lab.git('rev-parse', 'pawl/mission-1')[:10]}")
    expect(page.locator("#step-two")).to_have_attribute("data-state", "failed")
    expect(page.locator("#step-three")).to_have_attribute("data-state", "deferred")
    assert page.evaluate("window.neverReloaded")
    look()

    page.locator("#in-part").get_by_role("link", name="a-rest").click()
    expect(page.locator("#steps li b")).to_have_text(["group", "two", "three"])
    page.locator(".crumbs a").click()
    expect(page.locator('#board [data-key="a"]')).to_contain_text("only 1 of 3 steps")
