"""A screened card's page, a person overruling the screener, and the comparison with the auditors."""

import pytest
from playwright.sync_api import expect

from tests.support import screened

pytestmark = pytest.mark.slow


def test_a_team_sees_what_was_only_screened_and_how_the_screener_compares(lab, serve, page, look):
    server = serve()
    page.goto(server.link)
    page.goto(f"{server.url}/spend/")
    page.get_by_role("link", name="Screening").click()
    expect(page.get_by_role("heading", name="No change has been screened yet")).to_be_visible()

    screened.run_on(server)
    page.goto(f"{server.url}/cards/4/")
    expect(page.locator("#header")).to_contain_text("It drops the <last> row.")
    page.get_by_role("button", name="Overrule").click()
    expect(page.locator("#header")).to_have_attribute("data-status", "done")
    expect(page.locator("#screening")).to_contain_text("0.8, which a person overruled")

    page.goto(f"{server.url}/missions/1/")
    expect(page.locator("#card-1")).to_contain_text("screened")
    expect(page.locator("#card-2")).not_to_contain_text("screened")
    page.get_by_role("link", name="Card sure", exact=True).click()
    expect(page.locator("#screening")).to_contain_text("Screened, with a chance of a defect of 0.01")
    expect(page.locator("body")).not_to_contain_text("audited")
    assert [card["review"] for card in server.get("cards")["items"]] == ["screened", *["audited"] * 4]

    assert server.get("screening")["total"]["sent_back"] == 1
    page.get_by_role("link", name="Screening").click()
    expect(page.locator("#few")).to_contain_text("4 changes have both")
    bands = page.locator("#bands tr")
    expect(bands.filter(has_text="0 to 0.02")).to_contain_text("none audited")
    expect(bands.filter(has_text="0.1 to 0.2")).to_contain_text("0 of 2")
    expect(bands.filter(has_text="0.3 to 0.5")).to_contain_text("1 of 1")
    expect(page.locator("#reject-bars tr").filter(has_text="0.7")).to_contain_text("1 of 1")
    look()
    page.locator("#screeners a.name").click()
    expect(page.get_by_label("Screener")).not_to_have_value("")
    expect(page.locator("#few")).to_contain_text("4 changes have both")
