"""Deciding on plans, questions and changes: what ends work is confirmed, and what was decided counts and shows."""

import pytest
from playwright.sync_api import expect

from tests.browser.steps import asked_by, button, reach, submit
from tests.support.lab import wait_for
from tests.support.missions import PASS, WRITE, card, first, says

pytestmark = pytest.mark.slow

BLOCKED = says(result="blocked", summary="Which port?")


def add_card(page, title):
    page.get_by_role("link", name="Add card").first.click()
    page.get_by_label("Title").fill(title)
    button(page, "Save card").click()


def test_dropping_a_needed_card_is_confirmed_and_planning_again_keeps_what_people_wrote(serve, person):
    server = serve()
    plans = first(says(cards=[card("a"), card("b", needs=["a"]), card("c")]), says(cards=[card("d")]))
    submit(server, planner=plans, cards=())
    ann = person("ann", "/missions/1/")

    words = asked_by(ann, button(ann.locator("#planned-1"), "Drop").click, accept=False)
    assert "1 card needs it, and is blocked without it: “Card b” (b)" in words
    assert server.get("cards/1")["state"] == "proposed"

    ann.locator("#planned-3").get_by_role("link", name="Edit").click()
    ann.get_by_label("Title").fill("Edited by Ann")
    button(ann, "Save card").click()
    add_card(ann, "Added by Ann")
    ann.get_by_label("What the planner should do differently").fill("Smaller")
    button(ann, "Plan again").click()
    expect(ann.locator(".plan .grow > a")).to_have_text(["Edited by Ann", "Added by Ann", "Card d"])


def test_cards_added_after_the_planner_has_failed_can_be_approved_and_cancelling_is_confirmed(serve, person):
    server = serve()
    for _ in range(2):
        submit(server, planner="echo no plan", cards=())
    wait_for(lambda: server.get("questions")["count"] == 2, 90)
    ann = person("ann", "/missions/1/")
    add_card(ann, "By hand")
    button(ann, "Approve plan").click()
    reach(server, "missions/1", status="completed")

    ann.goto(f"{server.url}/inbox/")
    assert "can't be resumed" in asked_by(ann, button(ann, "Cancel mission").click, accept=False)
    assert server.get("questions")["count"] == 1
    asked_by(ann, button(ann, "Cancel mission").click, accept=True)
    reach(server, "missions/2", status="cancelled")


def test_an_answer_in_a_paused_mission_says_so_and_the_timeline_has_who_did_what(serve, person):
    server = serve()
    submit(server, first(BLOCKED, WRITE), cards=["a", "b", card("c", needs=["b"])])
    wait_for(lambda: server.get("questions")["count"] == 2, 90)
    server.post("missions/1/pause")
    ann, bea = person("ann", "/inbox/"), person("bea", "/cards/2/")
    question = ann.locator("[id^=question]", has_text="Card a")
    question.get_by_label("Your answer").fill("Use <b>8080</b>")
    button(question, "Retry").click()
    expect(question).to_have_count(0)
    expect(ann.locator("#paused-1")).to_contain_text("Paused")

    expect(bea.locator("#paused")).to_contain_text("Paused")
    assert "“Card c” (c)" in asked_by(bea, bea.locator("#cancel").click, accept=True)
    expect(bea.locator("#outcome")).to_contain_text("Cancelled by bea")
    expect(bea.locator("#timeline")).to_contain_text("bea cancelled the card")

    button(ann, "Resume").click()
    reach(server, "cards/1", state="done")
    bea.goto(f"{server.url}/cards/1/")
    expect(bea.locator(".act")).to_contain_text("ann answered “retry”")
    expect(bea.locator(".act blockquote")).to_have_text("Use <b>8080</b>")
    expect(bea.locator("#its-change .diff")).to_contain_text("a.txt")
    tops = [bea.locator(part).bounding_box()["y"] for part in ("#outcome", "#its-change", "#attempts")]
    assert tops == sorted(tops)
    expect(bea.locator("#attempts table")).to_be_hidden()


def test_requested_changes_stand_until_the_approval_and_accept_is_no_approval(lab, serve, person):
    server = serve()
    worker = f"cat > $OUT/work-$PAWL_ATTEMPT; {WRITE}"
    auditor = f"cat > $OUT/audit; grep -q 3 a.txt || {PASS}"
    submit(server, worker, auditor=auditor, gate="! grep -qs 2 a.txt", approval={"landing": True})
    ann = person("ann", "/inbox/")
    ann.get_by_label("Your answer").fill("Typed in the inbox")
    ann.get_by_role("link", name="Review the change").click()
    expect(ann.get_by_label("On the whole change")).to_have_value("Typed in the inbox")
    button(ann, "Comment on line 1").click()
    ann.keyboard.type("Name the constant")
    button(ann, "Request changes").click()

    expect(button(ann, "Accept")).to_be_visible(timeout=90_000)
    for prompt in ("work-2", "work-3", "audit"):
        assert "Name the constant" in (lab.out / prompt).read_text()
    button(ann, "Accept").click()
    ann.get_by_role("link", name="Review the change").click()
    assert server.get("cards/1")["commit"] == ""
    expect(ann.locator(".diff .add td").last).to_have_text("3")
    button(ann, "Approve and land").click()
    expect(ann.locator("#outcome")).to_contain_text("in the auditor's place; approved by a person")
    expect(ann.locator("#timeline")).to_contain_text("and sent it back for rework")
    expect(ann.locator("#timeline")).to_contain_text("Name the constant")


def test_the_keyboard_goes_on_to_the_next_item_and_an_error_is_on_its_field(serve, person):
    server = serve()
    submit(server, f"{WRITE}; {says(result='phase_complete', follow_ups=['One', 'Two', 'Three'])}")
    reach(server, "missions/1", status="waiting")
    ann = person("ann", "/inbox/")
    for key in "ja":
        ann.keyboard.press(key)
    expect(ann.locator("#follow-up-3")).to_be_focused()
    ann.keyboard.press("r")
    ann.keyboard.type("No\n")
    expect(ann.locator("#follow-up-4")).to_be_focused()

    ann.goto(f"{server.url}/missions/new/")
    ann.get_by_label(".pawl/project.toml").fill("")
    ann.get_by_label("Goal").fill("Only a goal")
    button(ann, "Start mission").click()
    expect(ann.locator(".field-worker")).to_contain_text("No agent is named yet")
    expect(ann.locator("#id_worker")).to_be_focused()
    expect(ann.get_by_label("Goal")).to_have_value("Only a goal")
