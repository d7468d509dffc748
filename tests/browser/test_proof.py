"""Lanes, intervals and the receipt in a real browser."""

import pytest
from playwright.sync_api import expect

from tests.support.noisy import in_turn, noisy

pytestmark = pytest.mark.slow


def test_lanes_show_live_side_by_side_and_the_receipt_measures_the_gain(lab, serve, page):
    noisy(lab, noise=2)
    talk = "echo '<b>idea {iter}</b>'; until test -e $OUT/go-{iter}; do sleep .02; done"
    lab.experiment(f"{talk}; {in_turn(100, 60)}", n=2, iteration={"parallel": 2}, holdout={"command": "echo 1"})
    server = serve()
    page.goto(server.link)
    page.locator("#experiment-1").get_by_role("link", name="x", exact=True).click()
    expect(page.locator("#header")).to_contain_text("the held-out data is not hidden")
    page.get_by_role("button", name="Start").click()
    first, second = page.locator("#lane-1"), page.locator("#lane-2")
    expect(first).to_contain_text("<b>idea 1</b>")
    expect(second).to_contain_text("<b>idea 2</b>")
    assert first.bounding_box()["y"] == second.bounding_box()["y"]
    (lab.out / "go-2").touch()
    expect(second).to_contain_text("Waiting for the other lanes")
    expect(first).to_contain_text("Agent at work")
    (lab.out / "go-1").touch()
    expect(page.locator("#lanes header")).to_contain_text("kept 1 of 2")
    expect(page.locator("#chart")).to_have_attribute("data-intervals", "2")
    [fan_in] = server.get("fan-ins?experiment=1")["items"]
    assert (fan_in["completed"], [lane["outcome"] for lane in fan_in["lanes"]]) == (2, ["discarded", "merged"])

    page.get_by_role("link", name="Receipt").click()
    page.get_by_role("button", name="Measure now").click()
    expect(page.locator(".verdict")).to_contain_text("The gain holds")
    share = server.get("experiments/1/receipt")["measurement"]["share"]
    assert 0.37 < share["low"] < share["high"] < 0.43
    expect(page.locator(".figures")).to_contain_text(f"{share['low']:.1%} to {share['high']:.1%}")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download the patch").click()
    assert "-100\n+60\n" in download.value.path().read_text()
    assert len(server.http.get("/api/v1/experiments/1/attempts.csv").text.splitlines()) == 3
