"""A search under noise, steered from its page."""

import pytest
from playwright.sync_api import expect

from tests.support.noisy import adding_parts, in_parts

pytestmark = pytest.mark.slow


def gated(turn, command):
    return f"until test -e $OUT/go{turn}; do sleep .02; done; {command}"


def test_a_person_edits_the_notes_builds_on_an_attempt_and_sees_a_held_one_kept(lab, serve, page, look):
    in_parts(lab, noise=5)
    writes = "echo '<i>Sorting</i> is no use.' >> $PAWL_NOTES"
    agent = adding_parts(60, gated(2, writes), gated(3, "true"), "echo -40 > parts/1", -2.5)
    lab.experiment(agent, n=5, iteration={"search": "tree"})
    page.goto(serve().link)
    page.locator("#experiment-1").get_by_role("link", name="x", exact=True).click()
    address = page.url
    page.get_by_role("button", name="Start").click()
    expect(page.locator("#attempt-1")).to_contain_text("discarded")
    expect(page.locator("#lineage")).to_be_hidden()

    page.get_by_role("button", name="Edit the notes").click()
    box = page.get_by_role("textbox", name="Notes")
    box.press_sequentially("Mind ")
    (lab.out / "go2").touch()
    expect(page.locator("#attempt-2")).to_contain_text("noop")
    expect(page.locator("#notes")).to_contain_text("Sorting")
    page.keyboard.type("the <gap>.")
    expect(box).to_have_value("Mind the <gap>.")
    look()
    page.get_by_role("button", name="Save").click()
    expect(box).to_have_count(0)
    expect(page.locator("#notes")).to_contain_text("Mind the <gap>.")
    expect(page.locator("#notes")).to_contain_text("<i>Sorting</i> is no use.")

    page.locator("#attempt-1").get_by_role("link", name="#1").click()
    page.get_by_role("button", name="Build on this").click()
    expect(page.locator("#header")).to_contain_text("Waits to be built on")
    page.goto(address)
    expect(page.locator("#waiting-1")).to_contain_text("Waits to be built on")
    (lab.out / "go3").touch()
    expect(page.locator("#header")).to_have_attribute("data-status", "finished", timeout=120_000)
    expect(page.locator("#lineage-4")).to_contain_text("Built on 1")
    expect(page.locator("#lineage-5")).to_contain_text("Kept, in combination 6")
    expect(page.locator("#waiting")).to_be_hidden()
    expect(page.locator("#figures")).to_contain_text("5 of 5 this run")
    look()
    assert "Mind the <gap>." in lab.artifact(4, "prompt.md")

    page.locator("#lineage-4").get_by_role("link", name="1", exact=True).click()
    page.get_by_role("button", name="Retest").click()
    expect(page.locator("#header")).to_contain_text("Measured again in retest 7 discarded")
    look()
