import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


def test_a_guest_joins_the_tab_shows_state_and_the_policy_blocks_only_what_is_not_ours(lab, serve, page):
    lab.experiment("sleep 60")
    server, complaints = serve(), []
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.goto(server.link)
    for path, words in (("/admin/control/user/", "owner"), ("/api/v1/docs", "/api/v1/invites")):
        page.goto(server.url + path)
        expect(page.locator("body")).to_contain_text(words)
    page.goto(f"{server.url}/settings/team/")
    page.get_by_label("Role", exact=True).select_option("operator")
    page.get_by_role("button", name="Make an invite link").click()
    page.goto(page.locator("#secret").inner_text())
    page.get_by_label("Name").fill("vera")
    for label in ("Password", "Password again"):
        page.get_by_label(label, exact=True).fill("correct horse battery")
    page.get_by_role("button", name="Make my account").click()

    page.goto(f"{server.url}/experiments/1/")
    page.get_by_role("button", name="Start").click()
    expect(page).to_have_title("▶ running · x · Pawl")
    assert page.locator("link[rel=icon]").get_attribute("href").startswith("data:image/png")
    page.evaluate("document.body.insertAdjacentHTML('afterbegin', '<b data-needs-you=2></b>')")
    expect(page).to_have_title("(2) ▶ running · x · Pawl")
    assert complaints == []

    page.evaluate("document.body.append(Object.assign(document.createElement('script'), {text: 'window.ran = 1'}))")
    assert page.evaluate("window.ran") is None
    server.http.patch("/api/v1/users/2", json={"is_active": False}).raise_for_status()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
