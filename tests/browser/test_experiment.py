"""Watching and steering a run in a real browser."""

import os
import signal

import pytest
from playwright.sync_api import expect

from tests.browser.steps import button
from tests.support.lab import LOWER

GATED = f"echo 'thinking about {{iter}}'; until test -e $OUT/go-{{iter}}; do sleep .02; done; {LOWER}"


def status(page):
    return page.locator("h1 .badge")


def picture(page):
    return page.locator("#chart canvas").evaluate("canvas => canvas.toDataURL()")


@pytest.mark.slow
def test_start_from_the_page_and_see_steps_and_chart_change_with_no_reload(lab, serve, page, look):
    lab.experiment(GATED, n=3)
    page.goto(serve().link)
    page.locator("#experiment-1").get_by_role("link", name="x", exact=True).click()
    page.wait_for_url("**/experiments/1/")
    page.evaluate("window.neverReloaded = true")
    button(page, "Start").click()

    expect(page.locator("#now [aria-current=step]")).to_contain_text("Agent at work")
    expect(page.locator("#output")).to_contain_text("thinking about 1")
    expect(page.locator("#chart")).to_have_attribute("data-points", "1")
    before = picture(page)
    guidance = page.get_by_role("textbox", name="Guidance")
    guidance.fill("Half typed")
    (lab.out / "go-1").touch()
    expect(page.locator("#now h2")).to_have_text("Attempt 2")
    expect(page.locator("#attempt-1")).to_contain_text("merged")
    expect(page.locator("#chart")).to_have_attribute("data-points", "2")
    assert picture(page) != before

    expect(guidance).to_be_focused()
    guidance.press("Enter")
    expect(page.locator("#guidance")).to_contain_text("Half typed")
    expect(guidance).to_have_value("")
    look()
    page.get_by_role("button", name="Withdraw: Half typed").click()
    expect(page.locator("#guidance")).to_contain_text("None yet")
    button(page, "Pause").click()
    expect(button(page, "Keep going")).to_be_visible()
    (lab.out / "go-2").touch()
    expect(status(page)).to_have_text("paused")
    button(page, "Resume").click()
    expect(page.locator("#output")).to_contain_text("thinking about 3")
    button(page, "Stop").click()
    expect(status(page)).to_have_text("stopped")
    assert page.evaluate("window.neverReloaded")

    plot = page.locator("#chart .u-over")
    plot.click(position={"x": plot.bounding_box()["width"] * 1.25 / 5.5, "y": 50})
    expect(page.locator("h1")).to_contain_text("Attempt 1")
    expect(page.locator(".diff .add")).to_contain_text("99")


@pytest.mark.slow
def test_find_a_failed_attempt_and_inspect_it_in_the_admin(lab, serve, page, look):
    lab.experiment(f"if test {{iter}} = 2; then echo 'no such module' >&2; exit 3; fi; {LOWER}", n=2)
    lab.run()
    page.goto(serve().link + "?next=/attempts/")
    page.get_by_label("Outcome").select_option("invalid")
    expect(page.locator("tbody tr")).to_have_count(1)
    look()
    page.get_by_role("link", name="Admin").click()
    page.get_by_role("link", name="Attempts", exact=True).click()
    page.locator("#changelist-filter").get_by_role("link", name="invalid").click()
    expect(page.locator("#result_list tbody tr")).to_have_count(1)
    look()
    page.locator("#result_list tbody th a").click()
    expect(page.locator(".field-steps_taken")).to_contain_text("InvokeAgent")
    expect(page.locator("details[open] pre")).to_have_text("no such module")
    page.get_by_text("../state.json").click()
    expect(page.get_by_text('"iterations_completed": 2')).to_be_visible()
    look()


@pytest.mark.slow
def test_add_a_repository_and_make_an_experiment_from_the_forms(lab, serve, page):
    server = serve()
    lab.git("clone", "-q", ".", "../second")
    lab.repo = lab.base / "second"
    lab.write({"scratch.txt": ""})
    page.goto(server.link)
    page.get_by_role("link", name="Add repository").click()
    page.get_by_label("Path").fill(str(lab.out))
    button(page, "Add repository").click()
    expect(page.get_by_text("not a git repository")).to_be_visible()
    page.get_by_label("Path").fill(str(lab.repo))
    button(page, "Add repository").click()
    page.locator("#project-2").get_by_role("link", name="Make one here").click()
    fields = {"name": "x", "program": "Lower it.", "scorer": "bash score.sh", "agent": LOWER, "max_iterations": "1"}
    for fold in page.locator("#folded details:not([open]) summary").element_handles():
        fold.click()
    for name, text in {**fields, "budget": "5", "deny_paths": "a\nb"}.items():
        page.locator(f"#id_{name}").fill(text)
    button(page, "Create experiment").click()
    expect(page.locator(".field-budget")).to_contain_text("'5' is not a duration")
    page.locator("#id_budget").fill("5m")
    button(page, "Create experiment").click()
    button(page, "Start").click()
    expect(page.locator("#refusal")).to_contain_text("uncommitted changes to scratch.txt")
    button(page, "Start without them").click()
    expect(status(page)).to_have_text("finished")
    expect(page.locator("#refusal")).to_be_empty()
    assert lab.kept() == "99"


@pytest.mark.slow
def test_a_crash_shows_on_the_overview_with_a_resume_button(lab, serve, page):
    lab.experiment(GATED)
    page.goto(serve().link)
    runner = lab.spawn("run", "x")
    expect(page.locator("#running")).to_contain_text("Agent at work")
    runner.kill()
    expect(page.locator("#stopped")).to_contain_text("crashed")
    (lab.out / "go-2").touch()
    button(page, "Resume").click()
    expect(page.locator("#experiment-1")).to_contain_text("finished")


@pytest.mark.slow
def test_a_lost_socket_shows_a_banner_and_then_the_true_state(lab, serve, page):
    lab.experiment(GATED, n=2)
    server = serve()
    page.goto(server.link + "?next=/experiments/1/")
    button(page, "Start").click()
    expect(page.locator("#output")).to_contain_text("thinking about 1")
    os.kill(server.process.pid, signal.SIGSTOP)  # silent, not closed
    (lab.out / "go-1").touch()
    expect(page.locator("#offline")).to_be_visible()
    os.kill(server.process.pid, signal.SIGCONT)
    expect(page.locator("#output")).to_contain_text("thinking about 2")
    expect(page.locator("#offline")).to_be_hidden()
    server.kill()
    expect(page.locator("#offline")).to_be_visible()
    (lab.out / "go-2").touch()
    server.start()
    expect(status(page)).to_have_text("finished")
    expect(page.locator("#chart")).to_have_attribute("data-points", "3")


@pytest.mark.slow
def test_output_holds_still_while_it_is_being_read(lab, serve, page):
    lab.experiment("seq 100; until test -e $OUT/go; do sleep .02; done; echo news")
    page.goto(serve().link + "?next=/experiments/1/")
    button(page, "Start").click()
    output = page.locator("#output")
    expect(output).to_contain_text("99\n100")
    output.evaluate("log => log.scrollTop = -500")
    (lab.out / "go").touch()
    expect(status(page)).to_have_text("finished")
    assert "news" not in output.text_content()
    output.evaluate("log => log.scrollTop = 0")
    expect(output).to_contain_text("news")
