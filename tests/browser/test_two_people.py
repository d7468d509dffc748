"""Two people on the same page: a stale save undoes nothing, and nothing that was typed is lost."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import asked_by, button, reach, submit
from tests.support.missions import WRITE, card, says

pytestmark = pytest.mark.slow

ROUTE = {"name": "small", "tier": "cheap", "agent": {"command": "true", "stdin": "prompt"}, "max_at_once": 2}


def both_open(person, path):
    return person("ann", path), person("bea", path)


def test_each_saves_only_what_they_changed_of_a_card_and_of_a_gate(serve, person):
    server = serve()
    submit(server, cards=[card("a", executor="external")], gate="true")
    ann, bea = both_open(person, "/cards/1/edit/")
    ann.get_by_label("Title").fill("Ann's title")
    button(ann, "Save card").click()
    reach(server, "cards/1", title="Ann's title")
    bea.get_by_label("Brief").fill("Bea's brief")
    button(bea, "Save card").click()
    reach(server, "cards/1", title="Ann's title", brief="Bea's brief")

    for each in (ann, bea):
        each.goto(f"{server.url}/missions/1/edit/")
    ann.locator("#id_gate").fill("echo ann")
    button(ann, "Save").click()
    reach(server, "missions/1", gate="echo ann")
    bea.locator("#id_gate").fill("echo bea")
    button(bea, "Save").click()
    expect(bea.locator(".field-gate")).to_contain_text("Somebody else has changed this meanwhile, to “echo ann”")
    expect(bea.locator("#id_gate")).to_have_value("echo bea")
    expect(bea.locator("#id_gate")).to_be_focused()
    assert server.get("missions/1")["gate"] == "echo ann"
    button(bea, "Save").click()
    reach(server, "missions/1", gate="echo bea")


def test_a_follow_up_is_approved_with_what_was_typed_and_with_what_another_has_saved(serve, person):
    server = serve()
    submit(server, f"{WRITE}; {says(result='phase_complete', follow_ups=['One', 'Two', 'Three'])}")
    reach(server, "missions/1", status="waiting")
    ann = person("ann", "/inbox/")
    one, two, three = (ann.locator(f"#follow-up-{pk}") for pk in (2, 3, 4))
    one.get_by_text("Edit first").click()
    one.get_by_label("Title", exact=True).fill("Ann's title")
    two.get_by_text("Edit first").click()
    three.get_by_label("Why not").fill("Words that Ann never sent")

    for pk in (2, 3):
        server.http.patch(f"/api/v1/cards/{pk}", json={"brief": "Bea's brief"}).raise_for_status()
    expect(two.get_by_label("Brief")).to_have_value("Bea's brief")
    button(one, "Approve").click()
    reach(server, "cards/2", title="Ann's title", brief="Bea's brief", decided_by="ann")
    expect(one).to_have_count(0)

    two.get_by_label("Brief").fill("Ann's brief")
    server.http.patch("/api/v1/cards/3", json={"brief": "Bea's second"}).raise_for_status()
    button(two, "Save and approve").click()
    expect(ann.locator("#refusal")).to_contain_text(
        "Brief: Somebody else has changed this meanwhile, to “Bea's second”"
    )
    assert server.get("cards/3")["state"] == "proposed"
    button(two, "Save and approve").click()
    reach(server, "cards/3", brief="Ann's brief", decided_by="ann")

    server.post("cards/4/reject")
    expect(three).to_contain_text("has been decided or changed meanwhile")
    expect(three.get_by_label("Why not")).to_have_value("Words that Ann never sent")
    button(three, "Close").click()
    expect(three).to_have_count(0)


def test_a_workers_settings_and_a_route_keep_what_the_other_has_saved(serve, person):
    server = serve()
    server.post("routes", ROUTE)
    ann, bea = both_open(person, "/fleet/")
    for each in (ann, bea):
        each.locator("#worker-1 summary").click()
    ann.get_by_label("Width").fill("7")
    bea.get_by_label("Labels").fill("gpu, big")
    button(ann, "Save").click()
    expect(bea.locator("#worker-1")).to_contain_text("of 7 at work")
    button(bea, "Save").click()
    expect(ann.get_by_label("Labels")).to_have_value("gpu big")
    expect(bea.get_by_label("Width")).to_have_value("7")
    [worker] = server.get("workers")["items"]
    assert (worker["width"], worker["labels"]) == (7, ["gpu", "big"])

    bea.goto(f"{server.url}/fleet/routes/1/")
    server.http.patch("/api/v1/routes/1", json={"enabled": False, "max_at_once": 5}).raise_for_status()
    bea.get_by_label("Starts a minute").fill("3")
    button(bea, "Save route").click()
    bea.wait_for_url("**/fleet/")
    ann.get_by_role("link", name="Add route").click()
    for name, text in {"name": "small", "tier": "strong", "command": "false"}.items():
        ann.locator(f"#id_{name}").fill(text)
    button(ann, "Save route").click()
    expect(ann.locator(".field-name")).to_contain_text("There is a route called small already")
    [route] = server.get("routes")["items"]
    assert (route["tier"], route["status"], route["max_at_once"], route["starts_per_minute"]) == ("cheap", "off", 5, 3)


def test_repeating_a_click_or_a_page_makes_nothing_twice_and_a_name_has_any_capitals(serve, page, person):
    server = serve()
    ann = person("ann", "/settings/team/", "admin")
    button(ann, "Make an invite link").click()
    link = ann.locator("#secret").inner_text()
    ann.reload()
    expect(ann.locator("main")).to_contain_text("made already")
    assert server.get("invites")["count"] == 1
    ann.goto(f"{server.url}/settings/account/")
    ann.locator("[name=name]").fill("nightly")
    button(ann, "Make a token").click()
    expect(ann.locator("#secret")).to_be_visible()
    ann.reload()
    assert [token["name"] for token in server.get("tokens")["items"]].count("nightly") == 1

    page.goto(link)
    page.get_by_label("Name").fill("Vera")
    for label in ("Password", "Password again"):
        page.get_by_label(label, exact=True).fill("correct horse battery")
    button(page, "Make my account").dblclick()
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()
    page.context.clear_cookies()
    page.goto(f"{server.url}/sign-in/")
    page.locator("[name=username]").fill("vera")
    page.locator("[name=password]").fill("correct horse battery")
    button(page, "Sign in").click()
    expect(page.get_by_role("heading", name="Overview")).to_be_visible()

    submit(server, cards=[card("a", executor="external")])
    ann.goto(f"{server.url}/missions/1/cards/new/")
    ann.get_by_label("Title").fill("Only once")
    key = ann.locator("[name=once]").input_value()
    button(ann, "Save card").dblclick()
    ann.wait_for_url("**/missions/1/")
    ann.goto(f"{server.url}/missions/1/cards/new/")
    ann.get_by_label("Title").fill("Only once")
    ann.locator("[name=once]").evaluate("(input, key) => input.value = key", key)  # as Back restores it
    button(ann, "Save card").click()
    ann.wait_for_url("**/missions/1/")
    assert server.get("cards?q=once")["count"] == 1

    ann.goto(f"{server.url}/settings/system/")
    ann.get_by_label("Days to keep artifacts").fill("11")
    assert "can't be brought back" in asked_by(ann, button(ann, "Sweep now").click, accept=True)
    expect(ann.locator("main")).to_contain_text("Deleted the artifacts of")
    assert server.get("system/retention")["artifact_days"] == 11
