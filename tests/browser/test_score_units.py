"""A score's unit on the pages, in the chart and in the API."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_the_unit_is_shown_wherever_a_score_is(lab, serve, page):
    lab.commit({"value.txt": "850 ms\n"})
    lab.experiment("echo 0.5 s > value.txt")
    lab.run()
    server = serve()
    server.until(status="finished", best_score=500, unit="ms")
    assert [(each["score"], each["unit"]) for each in server.get("attempts")["items"]] == [(500, "ms")]
    assert server.get("experiments/1/receipt")["unit"] == "ms"
    page.goto(server.link)
    for path in ("/", "/attempts/", "/attempts/1/", "/experiments/1/receipt/", "/experiments/1/"):
        page.goto(server.url + path)
        expect(page.get_by_text("500 ms", exact=True).first).to_be_visible()
    page.locator("#chart .u-over").hover(position={"x": 5, "y": 20})
    expect(page.locator("#chart-legend")).to_have_text("Baseline 850 ms")
