"""A figure belongs to the thing beside it, and a page says what has become of a thing."""

import os
import shutil
import signal
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest
from playwright.sync_api import expect

from tests.browser.steps import button, reach, submit
from tests.support.lab import LOWER, replay, wait_for
from tests.support.missions import PASS, WRITE, card, first, says, until

pytestmark = pytest.mark.slow


def test_lanes_have_the_counts_of_their_own_fan_in(serve, page):
    server = serve()
    lanes = [{"id": lane, "paths": [f"a{lane}.txt"]} for lane in "xy"]
    submit(server, cards=[card("a", lanes=lanes)], gate="! test -e ax.txt -a -e ay.txt", limits={"max_attempts": 2})
    score = {"command": "cat b?.txt | wc -c; true", "direction": "max"}
    worker = 'seq "${PAWL_LANE:-1}" >> "b$PAWL_LANE.txt"'
    auditor = first(says(verdict="RETRY", feedback="Once more."), PASS)
    submit(server, worker, cards=[card("b", best_of=3, objective=score)], auditor=auditor)
    reach(server, "missions/1", status="waiting")
    reach(server, "missions/2", status="completed")
    page.goto(server.link)
    for pk, count in ((1, 2), (2, 3)):
        assert server.get(f"fan-ins?mission={pk}")["count"] > 1
        page.goto(f"{server.url}/cards/{pk}/")
        expect(page.locator("#lanes section")).to_have_count(count)
        expect(page.locator("#lanes > h2")).to_contain_text(f": {count} completed")


def test_an_experiment_made_again_is_clean_and_runs_can_be_dismissed_and_removed(lab, serve, page, look, person):
    lab.experiment(n=2)
    lab.run()
    server = serve()
    server.until(iterations_completed=2)
    shutil.rmtree(lab.folder)
    lab.experiment(objective={"command": "exit 3"})
    server.until(status="new")
    page.goto(server.link + "?next=/experiments/1/")
    expect(page.locator("#figures")).to_have_attribute("data-completed", "0")
    assert server.get("attempts")["count"] == 0

    button(page, "Start").click()
    server.until(status="failed")
    page.goto(server.url)
    button(page.locator("#stopped"), "Dismiss").click()
    expect(page.locator("#stopped")).to_have_count(0)
    expect(page.locator("#experiment-1")).to_have_count(0)

    page.goto(f"{server.url}/experiments/1/")
    page.get_by_role("link", name="Remove…").click()
    expect(page.locator("#goes")).to_contain_text(str(lab.folder))
    expect(page.locator("#stays")).to_contain_text("pawl/x")
    look()
    colleague = person("bea", "/experiments/1/")
    button(page, "Remove experiment").click()
    expect(colleague.locator("#refusal")).to_contain_text("This has been removed")
    expect(page.locator("h1")).to_contain_text("is removed")
    assert not lab.folder.exists()
    assert lab.kept() == "98"

    page.get_by_role("link", name="Go to the overview").click()
    page.get_by_role("link", name="Remove the repository").click()
    button(page, "Remove repository").click()
    page.get_by_role("link", name="Go to the overview").click()
    expect(page.get_by_text("No repositories yet")).to_be_visible()
    assert (lab.repo / "value.txt").exists()


def test_a_raised_limit_counts_and_until_then_the_page_says_what_to_raise(lab, serve, page):
    lab.experiment("no-such-agent", n=3, schedule={"total_budget": "1h"})
    server = serve()
    server.until(status="new")
    server.post("experiments/1/start")
    server.until(status="failed")
    page.goto(server.link + "?next=/experiments/1/")
    expect(page.locator("#limit")).to_contain_text("raise max_iterations")

    def edit(*changes):
        page.get_by_role("link", name="Edit", exact=True).first.click()
        config = page.get_by_label("config.toml")
        for old, new in changes:
            config.fill(config.input_value().replace(old, new))
        button(page, "Save").click()

    edit(("no-such-agent", LOWER), ("max_iterations = 3", "max_iterations = 4"), ('"1h"', '"1s"'))
    expect(page.locator("#limit")).to_contain_text("raise total_budget")
    button(page, "Resume").click()
    server.until(status="finished", stop_reason="deadline")
    edit(('"1s"', '"2h"'))
    button(page, "Resume").click()
    server.until(status="finished", stop_reason="max_iterations", iterations_completed=4)
    expect(page.locator("#change .diff")).to_contain_text("value.txt")
    page.reload()
    expect(page.locator("#change .diff")).to_contain_text("value.txt")
    expect(page.locator("#output")).to_be_hidden()


def test_a_diff_appears_when_its_attempt_ends_or_is_stopped_and_a_pruned_one_says_when(lab, serve, page, look):
    lab.experiment(f"{LOWER}; test {{iter}} = 1 || echo $PPID > $OUT/runner; {until('go-{iter}')}", n=2)
    server = serve()
    server.until(status="new")
    server.post("experiments/1/start")
    wait_for(lambda: server.get("attempts")["count"])
    page.goto(server.link)
    page.goto(f"{server.url}/attempts/1/?tab=diff")
    expect(page.locator("#parts")).to_contain_text("The change is captured when the agent ends")
    (lab.out / "go-1").touch()
    expect(page.locator(".diff .add td").last).to_have_text("99")
    button(page, "Comment on line 1").click()
    look()

    os.kill(int(lab.noted("runner")), signal.SIGKILL)
    server.until(status="crashed")
    page.goto(f"{server.url}/experiments/1/")
    button(page, "Stop").click()
    server.until(status="stopped")
    page.goto(f"{server.url}/experiments/1/attempts/2/")
    expect(page.locator(".diff .add td").last).to_have_text("98")

    with closing(sqlite3.connect(lab.home / "pawl.sqlite3", isolation_level=None, timeout=30)) as database:
        database.execute("UPDATE control_attempt SET ended_at = '2020-01-01 00:00:00'")
    days = {"artifact_days": 30, "ref_days": 30, "checkout_days": 30}
    server.http.put("/api/v1/system/retention", json=days).raise_for_status()
    assert server.post("system/sweep")["attempts"] == 2
    for tab in ("diff", "output", "checks", "prompt"):
        page.goto(f"{page.url.partition('?')[0]}?tab={tab}")
        expect(page.locator("#parts")).to_contain_text(f"deleted by retention on {datetime.now(UTC):%Y-%m-%d}")


def test_attempts_are_found_by_their_run_or_card_repositories_differ_and_a_phone_shows_amounts(lab, serve, person):
    server = serve()
    worker = {"command": f"{replay('claude/success')}; {WRITE}", "format": "claude"}
    submit(server, worker, cards=["tidy-imports"], title="Spring cleaning")
    reach(server, "missions/1", status="completed")
    lab.git("clone", "-q", ".", "../other/repo")
    server.post("projects", {"path": str(lab.base / "other/repo")})
    ann = person("ann", "/attempts/", viewport={"width": 390, "height": 800})
    for words in ("spring", "tidy-imports"):
        ann.get_by_label("Search").fill(words)
        ann.keyboard.press("Enter")
        ann.wait_for_url(f"**q={words}*")
        expect(ann.locator("tbody tr")).to_have_count(2)
    labels = ann.get_by_label("Repository").locator("option").all_inner_texts()
    assert sorted(labels) == sorted(["Any repository", "other/repo", f"{lab.base.name}/repo"])

    ann.goto(f"{server.url}/spend/")
    for part in ("#by-run td span.number", "#by-route td span.number", ".amounts dd"):
        amount = ann.locator(part).first
        expect(amount).to_contain_text("$")
        box = amount.bounding_box()
        assert 0 < box["x"] < box["x"] + box["width"] <= 390
